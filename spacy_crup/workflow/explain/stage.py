"""What an explanation has to know of one component."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Self

from spacy.language import Language
from spacy.pipeline import EntityRuler, SpanRuler

from spacy_crup.pipeline.recognizer import Recognizer
from spacy_crup.pipeline.rules import Ruler
from spacy_crup.pipeline.stock import LabelMap, stock_recognizers
from spacy_crup.report.candidates import Cause

RULERS = (Ruler, EntityRuler, SpanRuler)


class Stage(NamedTuple):
    name: str
    #: The cause of a change for which it has recorded no decision.
    cause: Cause
    #: The labels of earlier recognizers that it corrects, and each child label's parent.
    inherited: Collection[str] = ()
    parents: Mapping[str, str] = {}
    #: What it makes of the stock recognizer's labels.
    renames: Mapping[str, str | None] = {}

    @classmethod
    def of(cls, nlp: Language, name: str, pipe: object) -> Self:
        if isinstance(pipe, Recognizer):
            return cls(name, "rival", pipe.table.inherited_labels, pipe.table.child_labels)
        if isinstance(pipe, RULERS):
            return cls(name, "rule")
        if isinstance(pipe, LabelMap):
            return cls(name, "stock", renames=pipe.names)
        return cls(name, "stock" if name in stock_recognizers(nlp) else "other")
