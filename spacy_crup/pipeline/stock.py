"""spaCy's own statistical recognizers in a pipeline: their labels, and edits to those."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self, cast

import srsly
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc, Span

from spacy_crup.pipeline.storage import damaged

_FACTORIES = ("ner", "beam_ner")
MAP_FACTORY = "crup_label_map"


class LabelMap(Pipe):
    """Renames or drops the entities that a doc has so far. The recognizer itself is untouched."""

    def __init__(self, name: str) -> None:
        self.name = name
        #: The label that each of the recognizer's own becomes, or None if it is dropped.
        self.names: dict[str, str | None] = {}

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, self.names.values())))

    def __call__(self, doc: Doc) -> Doc:
        edited = [entity for entity in doc.ents if entity.label_ in self.names]
        renamed = [
            Span(doc, entity.start, entity.end, name, kb_id=entity.kb_id, span_id=entity.id)
            for entity in edited
            if (name := self.names[entity.label_])
        ]
        dropped = [entity for entity in edited if not self.names[entity.label_]]
        doc.set_ents(renamed, outside=dropped, default="unmodified")
        return doc

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.json_dumps(self.names).encode()

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        self.names = cast(dict[str, str | None], srsly.json_loads(bytes_data))
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        try:
            return self.from_bytes(Path(path).read_bytes())
        except ValueError:
            raise damaged(str(path), "it is cut short or not ours") from None


def stock_recognizers(nlp: Language) -> list[str]:
    return [name for name in nlp.component_names if nlp.get_pipe_meta(name).factory in _FACTORIES]


def stock_labels(nlp: Language) -> dict[str, str | None]:
    """Each label that the stock recognizers were trained on, and what it is shown as now."""
    pipes = (cast(Any, nlp.get_pipe(name)) for name in stock_recognizers(nlp))
    return shown_as(nlp, [label for pipe in pipes for label in pipe.labels])


def shown_as(nlp: Language, labels: Iterable[str]) -> dict[str, str | None]:
    names = next((pipe.names for _, pipe in nlp.components if isinstance(pipe, LabelMap)), {})
    return {label: names.get(label, label) for label in labels}


def relabel_stock(nlp: Language, labels: Sequence[str], into: str | None) -> str:
    """Show the stock labels that are now `labels` as `into`, and return the component's name."""
    edits = {own: into for own, shown in stock_labels(nlp).items() if shown in labels}
    maps = [pipe for _, pipe in nlp.components if isinstance(pipe, LabelMap)]
    label_map = maps[0] if maps else nlp.add_pipe(MAP_FACTORY, after=stock_recognizers(nlp)[-1])
    cast(LabelMap, label_map).names.update(edits)
    return cast(LabelMap, label_map).name
