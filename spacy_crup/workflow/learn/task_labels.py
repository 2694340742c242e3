"""Which labels a call to `learn` is about."""

from collections.abc import Iterable, Sequence
from itertools import chain

from spacy.language import Language

from spacy_crup.annotations import rejected_entities
from spacy_crup.corpus import Corpus, Problem
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.label_table import as_labels, check_name
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.stock import stock_labels
from spacy_crup.workflow.evaluate import predict_entities
from spacy_crup.workflow.history import steps


def known_labels(nlp: Language) -> list[str]:
    """The labels that can be corrected: ours, then the stock recognizers'."""
    ours = [label for component in learners(nlp) for label in component.labels]
    return as_labels([*ours, *filter(None, stock_labels(nlp).values())])


def added_labels(nlp: Language) -> list[str]:
    """The known labels that came neither with a stock recognizer nor by an import."""
    imported = (step["added"] for step in steps(nlp) if step["action"] == "import")
    given = {*stock_labels(nlp).values(), *chain.from_iterable(imported)}
    return [label for label in known_labels(nlp) if label not in given]


def taught_labels(
    nlp: Language, corpus: Corpus, labels: Iterable[str] | None, listed: Sequence[str] = ()
) -> list[str]:
    """`listed` are the labels of a term list."""
    given = as_labels([*corpus.labels, *listed])
    taught = as_labels(given or _denied(nlp, corpus) if labels is None else labels)
    for label in taught:
        check_name(label)
    if not taught:
        raise CrupError("The data holds no entities, so there is nothing to learn.")
    known = [*known_labels(nlp), *listed]
    if absent := [label for label in taught if not corpus.mentions[label] and label not in known]:
        raise CrupError(
            f"The data has no mention of {', '.join(absent)}. "
            f"Its labels are: {', '.join(given) or 'none'}."
        )
    return taught


def relevant_problems(nlp: Language, corpus: Corpus, taught: Sequence[str]) -> list[Problem]:
    """A correction may be a single text, with or without a mention, and is no worse for that."""
    if not set(taught) <= set(known_labels(nlp)):
        return corpus.problems
    of_size = ("few-mentions", "no-negatives", "no-entities")
    return [problem for problem in corpus.problems if problem.kind not in of_size]


def parents_of(
    nlp: Language, taught: Sequence[str], parent: str | None, *, afresh: bool = False
) -> dict[str, str]:
    """Each new label with `parent`, once that is shown to make sense."""
    if parent is None:
        return {}
    known = known_labels(nlp)
    kinds = {child: old for one in learners(nlp) for child, old in one.table.child_labels.items()}
    if parent not in known or parent in kinds:
        choices = ", ".join(label for label in known if label not in kinds) or "none"
        raise CrupError(f"A new label cannot be made from {parent}. The choices are: {choices}.")
    children = [label for label in taught if label not in known or kinds.get(label) == parent]
    if afresh and (others := [label for label in taught if label not in children]):
        raise CrupError(
            f"--afresh keeps a label's parent, and {', '.join(others)} is no kind of {parent}. "
            f"Leave --from out, or first take the label out with `labels remove`."
        )
    if not children:
        raise CrupError(
            f"--from is for a new label, but the pipeline has {', '.join(taught)} already. "
            f"Leave it out, or start from a pipeline without that label."
        )
    return dict.fromkeys(children, parent)


def _denied(nlp: Language, corpus: Corpus) -> list[str]:
    """The labels that texts without any entity correct.

    What the pipeline finds in them may be right and merely unmarked, so a label is taken as meant
    only if no other could be. Where labels were added, it is one of those.
    """
    known = known_labels(nlp)
    labels = (entity.label for doc in corpus.docs for entity in rejected_entities(doc))
    if rejected := [label for label in labels if label in known]:
        return rejected
    if not known:
        return []
    found = {entity.label for own in predict_entities(nlp, corpus.docs) for entity in own}
    found &= set(known)
    if len(wrong := found.intersection(added_labels(nlp) or known)) == 1:
        return list(wrong)
    finds = f"finds {', '.join(sorted(found))}" if found else "finds none"
    raise CrupError(
        f"The data holds no entities, and the pipeline {finds} in it. "
        f"Name the label that its texts do not have, as in --labels {min(found or known)}."
    )
