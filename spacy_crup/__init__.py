"""Add entity types to an NER model over time, without the old data and without forgetting.

The names in `__all__` are the public Python interface. They are imported on first use, because
every spaCy pipeline imports this package whether or not it needs torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spacy_crup.annotations import confidence
    from spacy_crup.corpus import ReadOptions
    from spacy_crup.errors import CrupError
    from spacy_crup.pipeline.callbacks import without_words
    from spacy_crup.workflow.apply import apply
    from spacy_crup.workflow.check import check, convert
    from spacy_crup.workflow.compare import compare
    from spacy_crup.workflow.evaluate import evaluate
    from spacy_crup.workflow.labels import (
        list_labels,
        merge_labels,
        remove_labels,
        rename_label,
        set_threshold,
    )
    from spacy_crup.workflow.learn import learn
    from spacy_crup.workflow.load import import_classifier, load
    from spacy_crup.workflow.optimize import optimize
    from spacy_crup.workflow.suggest import suggest

__all__ = [
    "CrupError",
    "ReadOptions",
    "apply",
    "check",
    "compare",
    "confidence",
    "convert",
    "evaluate",
    "import_classifier",
    "learn",
    "list_labels",
    "load",
    "merge_labels",
    "optimize",
    "remove_labels",
    "rename_label",
    "set_threshold",
    "suggest",
    "without_words",
]

_HOMES = {
    "annotations": ("confidence",),
    "corpus": ("ReadOptions",),
    "errors": ("CrupError",),
    "pipeline.callbacks": ("without_words",),
    "workflow.apply": ("apply",),
    "workflow.check": ("check", "convert"),
    "workflow.compare": ("compare",),
    "workflow.evaluate": ("evaluate",),
    "workflow.labels": (
        "list_labels",
        "merge_labels",
        "remove_labels",
        "rename_label",
        "set_threshold",
    ),
    "workflow.learn": ("learn",),
    "workflow.load": ("import_classifier", "load"),
    "workflow.optimize": ("optimize",),
    "workflow.suggest": ("suggest",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
