"""The ways to read a corpus."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spacy.tokens import Doc

from spacy_crup.annotations import entities_of, gold_spans
from spacy_crup.corpus.checks import CorpusSummary, corpus_problems, count_doc
from spacy_crup.corpus.formats.docbin import record_of
from spacy_crup.corpus.gold import annotated, make_gold, without_surrogates
from spacy_crup.corpus.merge import merge_repeats
from spacy_crup.corpus.options import ReadOptions
from spacy_crup.corpus.own_labels import records_for_own_labels
from spacy_crup.corpus.problems import Place, Problem
from spacy_crup.corpus.records import Reading, checked_label
from spacy_crup.corpus.selection import texts_of
from spacy_crup.corpus.tokenizing import Tokenizing, UnspacedText
from spacy_crup.errors import CrupError

Paths = str | Path | Iterable[str | Path]

_IN_MEMORY = "<docs>"


@dataclass
class Corpus(CorpusSummary):
    #: Entities are their `entities_of`, and tokens about which nothing is known are missing.
    docs: list[Doc] = field(default_factory=list, repr=False)


def read_corpus(
    paths: Paths, nlp: Tokenizing, options: ReadOptions | None = None, *, allow_raw: bool = False
) -> Corpus:
    """Read annotated files or folders, in any format. In raw text, every token is missing."""
    corpus = Corpus()
    corpus.docs += _gold_docs(paths, nlp, options, corpus, allow_raw=allow_raw)
    return corpus


def scan_corpus(
    paths: Paths,
    nlp: Tokenizing,
    options: ReadOptions | None = None,
    *,
    on_doc: Callable[[Doc], object] | None = None,
) -> CorpusSummary:
    """Like `read_corpus`, but each doc is handed to `on_doc` and not kept."""
    summary = CorpusSummary()
    for doc in _gold_docs(paths, nlp, options, summary, allow_raw=False):
        if on_doc is not None:
            on_doc(doc)
    return summary


def read_texts(
    path: Paths, options: ReadOptions | None = None, *, problems: list[Problem] | None = None
) -> Iterator[str]:
    """Stream the texts of raw or annotated data, in order, with repeats and without blank ones.

    Whatever `options.skip_bad` passes over is appended to `problems`.
    """
    reading = Reading(options or ReadOptions(), allow_raw=True, texts_only=True)
    reading.problems = [] if problems is None else problems
    for root in _as_paths(path):
        yield from map(without_surrogates, texts_of(root, reading))


def corpus_from_docs(docs: Iterable[Doc], options: ReadOptions | None = None) -> Corpus:
    """Count and check gold docs that are already in memory. They are not changed."""
    corpus, key = Corpus(), options.spans_key if options else None
    for number, doc in enumerate(docs, 1):
        place = Place(_IN_MEMORY, record=number)
        own = ReadOptions(spans_key=key if key in doc.spans else None)
        reading, record = Reading(own, problems=corpus.problems), None
        # Unlike `doc.ents`, a group can hold spans that contradict each other.
        if own.spans_key or len(gold_spans(doc)) > len(doc.ents):
            record = record_of(doc, place, reading)
        for entity in record.entities if record else entities_of(doc):
            checked_label(entity.label, place)
        if record:
            doc = annotated(Doc(doc.vocab, record.words, record.spaces), record, reading)
        corpus.docs.append(doc)
        count_doc(doc, corpus)
    corpus.problems += corpus_problems(corpus)
    return corpus


def _gold_docs(
    paths: Paths,
    nlp: Tokenizing,
    options: ReadOptions | None,
    summary: CorpusSummary,
    *,
    allow_raw: bool,
) -> Iterator[Doc]:
    """Yield each doc, and fill `summary` on the way."""
    reading = Reading(options or ReadOptions(), allow_raw, problems=summary.problems)
    unspaced = UnspacedText()
    for record in merge_repeats(records_for_own_labels(_as_paths(paths), reading), reading):
        doc = make_gold(record, nlp, reading)
        count_doc(doc, summary)
        unspaced.add(doc, record.place)
        yield doc
    unspaced.check(nlp)
    if summary.mentions or not allow_raw:
        summary.problems += corpus_problems(summary)


def _as_paths(paths: Paths) -> list[Path]:
    listed = [paths] if isinstance(paths, str | Path) else list(paths)
    if not listed or "" in listed:
        raise CrupError("No data was given. Pass the path of a file or a folder.")
    # A file that is named twice would count twice.
    return list(dict.fromkeys(map(Path, listed)))
