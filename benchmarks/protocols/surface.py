"""Text as it comes: a label is learned from plain sentences, and sought in markup and layout."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import spacy_crup
from benchmarks import metrics
from benchmarks.experiment import Experiment, Result
from benchmarks.methods import choose, teach
from benchmarks.ours import Ours
from benchmarks.recipe import without_folder
from spacy_crup.corpus import read_corpus

_ASSETS = Path(__file__).parents[2] / "assets"


class _Lesson(NamedTuple):
    """The files that are learned in one call, and the kinds of text that are then scored."""

    files: list[str]
    kinds: list[str]
    #: For a label that the base has already.
    on_blank: bool = False


_LESSONS = [
    _Lesson(["typed/tech"], ["html", "markdown_link", "plus", "hyphen_space"]),
    _Lesson(["typed/disease"], ["footnote", "glued", "hyphenation"]),
    _Lesson(["surface/person_train"], ["records"], on_blank=True),
    _Lesson(["surface/address_train"], ["address_no_commas"]),
    _Lesson(
        ["surface/person_train", "surface/surname_first_train"], ["surname_first"], on_blank=True
    ),
    _Lesson(["typed/disease", "surface/long_names_train"], ["long_names"]),
    _Lesson(["schema/clinical"], ["clinical_documents"]),
    _Lesson(["surface/tickets_train"], ["tickets"]),
]


def run_surface(experiment: Experiment, base: str, kinds: Sequence[str] = ()) -> Result:
    """An empty choice stands for all kinds."""
    experiment.recipe.refuse_baseline_settings()
    kinds = choose("kind", kinds, [kind for lesson in _LESSONS for kind in lesson.kinds])
    runs, labels = [], set[str]()
    for lesson in (one for one in _LESSONS if set(one.kinds) & set(kinds)):
        nlp = spacy_crup.load("blank:en" if lesson.on_blank else base)
        corpus = read_corpus([_ASSETS / f"{name}.jsonl" for name in lesson.files], nlp)
        row = teach(Ours(experiment.recipe, nlp), corpus.docs, list(corpus.labels))
        labels.update(corpus.labels)
        for kind in filter(kinds.__contains__, lesson.kinds):
            scores = spacy_crup.evaluate(nlp, _ASSETS / "surface" / f"{kind}_test.jsonl")
            runs.append({"kind": kind, **metrics.figures_of(scores)})
            experiment.log(f"{kind}: {metrics.progress_line(row | runs[-1])}")
    record = experiment.record("surface", "ours", (), sorted(labels))
    return record | {"corpus": "assets", "base": without_folder(base), "runs": runs}
