"""A format 3 `fscil_crf_ner` whose labels were all solved is a `linear_ner` in all but name."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, cast

from spacy_crup.pipeline.learner import Learner
from spacy_crup.pipeline.settings import ComponentSettings
from spacy_crup.saved.heads import SavedCrfHead, SavedPosterior

# What `learn` wrote into every config. It was not the user's choice, so the examples may decide.
_FORMER_OVERWRITE_THRESHOLD = 0.5


def is_solved(component: Learner) -> bool:
    head = component.head
    return (
        isinstance(head, SavedCrfHead)
        and head.linear is not None
        and not (head.blocks or head.imported or component.model.encoder.upper)
    )


def linear_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """The config of the `linear_ner` that takes over from a component with this `config`."""
    kept = {
        name: config[name] for name in ComponentSettings.model_fields if config[name] is not None
    }
    if kept.get("overwrite_threshold") == _FORMER_OVERWRITE_THRESHOLD:
        del kept["overwrite_threshold"]
    model = {"encoder": config["model"]["encoder"]}
    return kept | {"factory": "linear_ner", "prior": config["prior"], "model": model}


def move_scores(solved: Learner, linear: Learner) -> None:
    """Give a new `linear_ner` the scores of `solved`, and what it remembers of its examples."""
    head = cast(SavedCrfHead, solved.head)
    description = linear.head.describe() | head.describe()
    del description["linear"]["prior_shares"]
    weights = cast(SavedPosterior, head.linear).state_dict(prefix="linear.")
    linear.copy_encoder(solved)
    linear.head.restore(description, weights | {"taught": head.taught})
    linear.head.to(head.taught.device)
    linear.table = deepcopy(solved.table)
    linear.head.erase(linear.table.removed)
    # A low threshold used to hide little. Now it would show much more.
    own = solved.thresholds.items()
    linear.table.thresholds = {label: one for label, one in own if one > linear.default_threshold}
