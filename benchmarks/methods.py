"""All that a protocol asks of a method, and the methods by name."""

import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Protocol

from spacy.language import Language
from spacy.tokens import Doc

from benchmarks.baselines import stock
from benchmarks.baselines.as_dfd import AsDfd
from benchmarks.baselines.cope import Cope
from benchmarks.baselines.crup_variants import CrupEwc, CrupSi, CrupVariant
from benchmarks.baselines.distillation import AddNer, ExtendNer, PseudoRehearsal
from benchmarks.baselines.dsdm import Dsdm
from benchmarks.baselines.ewc import DistillingEwc, Ewc
from benchmarks.baselines.fine_tuning import FineTuning
from benchmarks.baselines.fsll import Fsll
from benchmarks.baselines.gdumb import GDumb
from benchmarks.baselines.learn_and_review import LearnAndReview
from benchmarks.baselines.llm import Llm
from benchmarks.baselines.oddl import Oddl
from benchmarks.baselines.tapnet import LTapNet
from benchmarks.dataset import count_mentions, masked
from benchmarks.experiment import Experiment
from benchmarks.ours import Ours, Updating
from benchmarks.recipe import Recipe
from spacy_crup.annotations import Entity
from spacy_crup.errors import CrupError
from spacy_crup.workflow.learn.choice import LINEAR

TAGGERS: dict[str, type[FineTuning]] = {
    "fine-tuning": FineTuning,
    "bert-tagger": FineTuning,
    "extend-ner": ExtendNer,
    "add-ner": AddNer,
    "pseudo-rehearsal": PseudoRehearsal,
    "gdumb": GDumb,
    "ewc": Ewc,
    "l-and-r": LearnAndReview,
    "cope": Cope,
    "oddl": Oddl,
    "dsdm": Dsdm,
}
#: The baselines of the few-shot paper, whose EWC also distils.
FEW_SHOT_TAGGERS: dict[str, type[FineTuning]] = {
    "extend-ner": ExtendNer,
    "ewc": DistillingEwc,
    "fsll": Fsll,
    "as-dfd": AsDfd,
    "l-tapnet": LTapNet,
}
CRUP_VARIANTS: dict[str, type[CrupVariant]] = {"crup-ewc": CrupEwc, "crup-si": CrupSi}
STOCK_RECIPES: dict[str, type[stock.StockRecipe]] = {
    "resume": stock.Resume,
    "rehearsal": stock.Rehearsal,
    "second-ner": stock.SecondNer,
    "ruler": stock.Ruler,
}
#: Upper bounds: these get every sentence so far, with all its types so far, in a single task.
JOINT = ("joint", "bert-tagger")
_STREAM_TAGGERS = ("fine-tuning", "ewc", "gdumb", "l-and-r", "cope", "oddl", "dsdm")
_TAGGER_SETTINGS = ("model.encoder.", "encoder_rate", "learn.", "baseline.")

#: The methods that each protocol can run. A stream has no unannotated old types to distil.
BY_PROTOCOL: dict[str, Collection[str]] = {
    "slices": ("ours", "joint", *TAGGERS, *CRUP_VARIANTS, "llm"),
    "supervised": ("ours", "bert-tagger", "llm"),
    "online": ("ours", *_STREAM_TAGGERS, *CRUP_VARIANTS, "llm"),
    "few-shot": ("ours", *FEW_SHOT_TAGGERS),
    "add-label": ("ours", *STOCK_RECIPES),
}


class Learns(Protocol):
    """Docs come annotated for `labels` and for nothing else."""

    def learn(self, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
        """Train on a whole task, and return anything worth recording about it."""


class Method(Learns, Protocol):
    def update(self, docs: Sequence[Doc], labels: Sequence[str]) -> None:
        """Train on one batch of a stream."""

    def predict(self, docs: Sequence[Doc]) -> list[list[Entity]]: ...

    def save(self, folder: Path) -> None: ...

    def restore(self, folder: Path) -> None: ...


def teach(method: Learns, docs: Sequence[Doc], labels: Sequence[str]) -> dict[str, Any]:
    """Run one task, and return its size and time. A type with no mention in it stays unlearned."""
    docs = masked(docs, labels)
    counts = count_mentions(docs)
    start = time.perf_counter()
    notes = method.learn(docs, [label for label in labels if counts[label]]) if counts else {}
    seconds = time.perf_counter() - start
    return {"sentences": len(docs), "mentions": counts.total(), "seconds": seconds, **notes}


def remarks(method: Method) -> dict[str, Any]:
    """What is worth recording about the method's predictions so far."""
    if not isinstance(method, Llm):
        return {}
    counts = {"malformed": method.malformed, **method.lost}
    return {f"{fault}_answers": count for fault, count in counts.items()}


def choose(kind: str, names: Sequence[str], known: Collection[str]) -> list[str]:
    """`names`, checked; or all that are known, if there are none."""
    if unknown := [name for name in names if name not in known]:
        raise CrupError(f"There is no {kind} '{unknown[0]}'. Choose from: {', '.join(known)}.")
    return list(dict.fromkeys(names or known))


def describe_method(name: str, protocol: str, experiment: Experiment) -> dict[str, Any]:
    """Check that the protocol can run the method, and say how it differs from our component."""
    choose("method", [name], BY_PROTOCOL[protocol])
    recipe = experiment.recipe
    if name in STOCK_RECIPES:
        options = STOCK_RECIPES[name].Options(**recipe.baseline).model_dump()
        return {"component": None, "encoder": None, "settings": options, "learn": {}}
    if name == "llm":
        _refuse_unused(name, experiment.changes, ("baseline.",))
        options = Llm.Options(**recipe.baseline).model_dump()
        return {"component": None, "encoder": None, "settings": options, "learn": {}}
    if name in CRUP_VARIANTS:
        variant = CRUP_VARIANTS[name]
        own = variant.adapt(recipe).describe()
        return own | {"settings": own["settings"] | variant.Options(**recipe.baseline).model_dump()}
    if name in (taggers := FEW_SHOT_TAGGERS if protocol == "few-shot" else TAGGERS):
        _refuse_unused(name, experiment.changes, _TAGGER_SETTINGS)
        if recipe.component == LINEAR:
            raise CrupError(f"{name} takes gradient steps. Leave out --component {LINEAR}.")
        own = recipe.describe()["settings"]
        shared = {"encoder": own["model"]["encoder"], "encoder_rate": own["encoder_rate"]}
        options = taggers[name].Options(**recipe.baseline).model_dump()
        return {"component": None, "settings": shared | options}
    recipe.refuse_baseline_settings()
    return {}


def _refuse_unused(name: str, changes: Sequence[str], used: tuple[str, ...]) -> None:
    if unused := [change.partition("=")[0] for change in changes if not change.startswith(used)]:
        raise CrupError(f"{name} has no use for {unused[0]}. Its own settings are baseline.*.")


def make_method(name: str, experiment: Experiment) -> Method:
    recipe = experiment.recipe
    if name == "llm":
        return Llm(recipe)
    if name in TAGGERS:
        return TAGGERS[name](recipe)
    return CRUP_VARIANTS.get(name, Ours).blank(recipe, experiment.lang)


def make_adder(name: str, recipe: Recipe, nlp: Language) -> Learns:
    """What adds labels to a pipeline that exists."""
    if name in STOCK_RECIPES:
        return STOCK_RECIPES[name](recipe, nlp)
    return (Updating if name == "update" else Ours)(recipe, nlp)
