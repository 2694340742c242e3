"""What changed between two pipelines, with or without gold."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from spacy.language import Language

from spacy_crup.corpus import ReadOptions
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.label_table import as_labels
from spacy_crup.report import Comparison
from spacy_crup.report.measurements import Watch
from spacy_crup.workflow.compare.evidence import nested_labels
from spacy_crup.workflow.compare.intended import IntendedChanges, changes_between, was_learned
from spacy_crup.workflow.compare.new_labels import judge_new_labels
from spacy_crup.workflow.compare.ordinary import ordinary_docs
from spacy_crup.workflow.compare.samples import fit_of, ordinary_sample, own_sample
from spacy_crup.workflow.compare.snapshot import Snapshot, Texts, take_snapshot
from spacy_crup.workflow.compare.watching import watch
from spacy_crup.workflow.data import Data, as_corpus
from spacy_crup.workflow.load import load
from spacy_crup.workflow.unused import with_unused


def compare(
    old: Language | str | Path,
    new: Language | str | Path,
    text: Data,
    *,
    options: ReadOptions | None = None,
    labels: Collection[str] | None = None,
    parents: Mapping[str, str] | None = None,
    protect: Collection[str] | None = None,
) -> Comparison:
    """Run both pipelines on the same tokens, of `text` and of ordinary text, and judge the change.

    old: The earlier pipeline, or anything that `load` opens.
    new: The later one, whose tokenizer splits raw text.
    text: Raw or annotated text, as one or more paths, or as Examples or Docs.
    options: How to read a file that is ambiguous.
    labels: The labels that `text` is annotated for. By default, those that occur in it.
    parents: For a label of `new`, the label of `old` that it is a kind of, so that taking its
        entities is no loss. What `learn` recorded in `new` is known without this.
    protect: The labels of `old` that the verdict covers; by default, all.
    """
    old, new = (model if isinstance(model, Language) else load(model) for model in (old, new))
    corpus = as_corpus(text, new, options, allow_raw=True)
    texts = Texts(
        corpus.docs,
        corpus.labels if labels is None else labels,
        ordinary_docs(new),
        trained_on={doc.text for doc in corpus.docs} if was_learned(corpus, new) else (),
    )
    before = take_snapshot(old, texts)
    protected = protected_labels(protect, before)
    after = take_snapshot(new, texts)
    for label, parent in (parents or {}).items():
        if label not in after.labels or parent not in before.labels:
            raise CrupError(
                f"parents makes {label} a kind of {parent}, but the new pipeline must have the "
                f"first label and the old pipeline the second."
            )
    comparison = compare_snapshots(before, after, texts, changes_between(old, new, parents or {}))
    return with_unused(replace(comparison, protected=protected), corpus.problems)


def protected_labels(labels: Iterable[str] | None, before: Snapshot) -> frozenset[str] | None:
    """A misspelt label would protect nothing, so it is refused."""
    protected = None if labels is None else frozenset(as_labels(labels))
    if unknown := sorted((protected or set()) - before.labels):
        raise CrupError(
            f"The old pipeline has no label {', '.join(unknown)} to protect. "
            f"Its labels are: {', '.join(sorted(before.labels)) or 'none'}."
        )
    return protected


def compare_snapshots(
    before: Snapshot,
    after: Snapshot,
    texts: Texts,
    intended: IntendedChanges,
    *,
    new_labels: Collection[str] | None = None,
) -> Comparison:
    """`new_labels` are those to score as taught: by default, those that only `after` has."""
    new_labels = after.labels - before.labels if new_labels is None else new_labels
    intended = replace(intended, taught=intended.taught & after.labels)
    renamed = (before.labels - after.labels) & set().union(*intended.parents.values())
    return Comparison(
        **vars(own_sample(before, after, texts, intended)),
        new_labels=judge_new_labels(before, after, texts, new_labels, intended),
        scored_on="the annotated text",
        before=before.cost,
        after=after.cost,
        known=before.labels,
        taught=intended.taught,
        ordinary=ordinary_sample(before, after, texts, intended),
        examples=fit_of(before, after, texts.examples),
        watched=dict.fromkeys(renamed, Watch("held"))
        | watch(before.memory, after.memory, intended, nested_labels(before, after)),
    )
