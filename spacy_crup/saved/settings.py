"""The settings that formats 1 to 3 had, and that new components lack.

spaCy refuses a saved key that a function's signature lacks, so they stay in the signatures.
"""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import NonNegativeInt

from spacy_crup.encoding.settings import DEFAULT_ENCODER, EncoderSettings
from spacy_crup.settings import FIXED

# Each with its last default, or with None if a saved component still reads it.
_OF_COMPONENTS = {
    "feature_variance": 8.0,
    "embedding_variance": 4.0,
    "boundary_share": 0.3,
    "recall_offset": 1.0,
    "recall_mentions": 200,
    "unannotated_weight": 0.15,
    "ordinary_share": 0.75,
    "raw_threshold": 0.05,
    "teacher_margin": 5.0,
    "correction_weight": 128.0,
    "correction_margin": 0.1,
    "stiffness": 0.02,
    "ordinary_text": True,
    "curvature_rank": 256,
    "curvature_weight": 4.0,
    "solver_steps": 100,
    "sitting_words": 100_000,
}
_OF_HEADS = {"feature_dropout": 0.3, "standardizer_words": 5000}
OF_CRUP = _OF_COMPONENTS | {
    "replay_halving": 200,
    "solved_mentions": 100,
    "max_later_mention_weight": 3.0,
}
OF_FSCIL = _OF_COMPONENTS | {"real_loss": "likelihood"}
OF_PROTOTYPE_HEAD = _OF_HEADS | {"corrected": None}
OF_CRF_HEAD = _OF_HEADS | {"max_width_factor": 4, "few_shot_score": -6.5, "few_shot_width": 1024}


class SavedEncoderSettings(EncoderSettings):
    name: Annotated[str | None, FIXED] = DEFAULT_ENCODER
    """A Hugging Face model's hub name or folder."""
    join_characters: Annotated[bool, FIXED] = False
    """Split a run of Chinese characters into pieces as a whole, and not one character at a time."""
    passage: NonNegativeInt = 0
    """Read a text in runs of whole sentences, of at least this many wordpieces each; 0 is off."""


def warn_of_retired(given: Mapping[str, Any], last_defaults: Mapping[str, Any]) -> None:
    """For a saved component, which must open whatever its config says."""
    for name, value in given.items():
        if last_defaults[name] not in (None, value):
            message = f"{name} = {value!r} has no effect, since that is no longer a setting."
            warnings.warn(message, stacklevel=2)
