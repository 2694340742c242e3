"""The one form that every format is read into."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Self

from spacy_crup.annotations import Entity
from spacy_crup.corpus.options import ReadOptions
from spacy_crup.corpus.problems import BadRecordError, Place, Problem, show

ANOTHER_TASK = "The record answers another question than where the entities are."


class Coverage(Enum):
    """What a record says about the text outside its spans."""

    COMPLETE = auto()  # It holds no entity.
    PARTIAL = auto()  # Nothing.
    RAW = auto()  # Nothing, and the record has no place for spans.
    LEFT_OUT = auto()  # The annotator skipped, rejected or never saw it.


@dataclass(slots=True)
class TextRecord:
    """One text, and what one annotation says about it, by character offsets."""

    place: Place
    text: str
    coverage: Coverage = Coverage.COMPLETE
    entities: list[Entity] = field(default_factory=list)
    rejected: list[Entity] = field(default_factory=list)
    #: Ranges that may or may not hold an entity.
    unknown: list[tuple[int, int]] = field(default_factory=list)
    #: The file's own tokens, if it has them. Such records are never merged.
    words: list[str] | None = None
    spaces: list[bool] | None = None
    annotator: str | None = None
    #: Shared by annotations of one task, which were all made with the same labels on offer.
    task: str | None = None
    #: The format writes a text that nobody has seen like one that has no entities.
    maybe_unseen: bool = False
    #: The record is just as its tool writes one that nobody has opened.
    is_untouched: bool = False
    #: The way of counting offsets that the spans of this record have proven, if not by character.
    offset_habit: str | None = None
    #: Why the record is left out, if it is.
    omission: str = "The text was skipped, rejected or never annotated."
    #: Labels that other data has, and for which this text was not annotated.
    unsought: frozenset[str] = frozenset()
    #: In formats that give each document a file, the folder.
    folder: str | None = None

    @property
    def collection(self) -> str:
        """The file or folder whose texts were annotated together."""
        return self.folder or str(self.place.file)

    def left_out(self, omission: str) -> Self:
        self.coverage, self.omission = Coverage.LEFT_OUT, omission
        return self


@dataclass
class Reading:
    """The state that the readers of one call share."""

    options: ReadOptions
    #: Text without annotations is welcome, so a format must show itself more clearly.
    allow_raw: bool = False
    #: Annotations will be thrown away, so their faults are no reason to stop.
    texts_only: bool = False
    problems: list[Problem] = field(default_factory=list)
    #: What `--skip-bad` passed over. Readers survey a file before they read it, and meet it twice.
    skipped: dict[Problem, None] = field(default_factory=dict)
    #: The names of the files that were read together with another.
    companions: set[str] = field(default_factory=set)
    #: Each label as it was first written, by its composed form. The two forms look the same.
    spellings: dict[str, str] = field(default_factory=dict)

    def anew(self) -> "Reading":
        """The same settings, for a pass that leaves no trace."""
        return Reading(self.options, self.allow_raw, self.texts_only)

    def skip(self, error: BadRecordError, text: str | None = None) -> None:
        """Count a bad span or row if `--skip-bad` is on, and raise its error otherwise."""
        if not self.options.skip_bad:
            raise error
        problem = error.place.problem("skipped", error.cause, text=text)
        if problem not in self.skipped:
            self.skipped[problem] = None
            self.problems.append(problem)

    @contextmanager
    def skipping(self) -> Iterator[None]:
        """A block that reads one row, and is abandoned if `skip` passes over the row."""
        try:
            yield
        except BadRecordError as error:
            self.skip(error)

    def report(
        self, place: Place, kind: str, cause: str, fix: str = "", text: str | None = None
    ) -> None:
        if not self.texts_only:
            self.problems.append(place.problem(kind, cause, fix, text))

    @cached_property
    def names(self) -> dict[str, str]:
        """`options.tag_names`, keyed by what the file writes."""
        names = self.options.tag_names or ()
        pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
        return {str(written): name for written, name in pairs}


def checked_label(label: str, place: Place) -> str:
    """`label` without the whitespace around it, if an entity can have that name."""
    name = label.strip()
    if name in ("", "O"):
        raise place.bad(
            f"An entity has the label {show(label)}, which names no type. "
            "Rename the label, or remove the entity."
        )
    if any("\ud800" <= character <= "\udfff" for character in name):
        raise place.bad(f"The label {show(label)} holds half a character. Rename it.")
    return name
