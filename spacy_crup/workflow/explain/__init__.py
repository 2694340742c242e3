"""Say why words were marked or missed, from the decisions of a real run of the pipeline."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from spacy_crup.errors import CrupError
from spacy_crup.pipeline.rereading import run_pipe
from spacy_crup.pipeline.rules import Ruler
from spacy_crup.pipeline.trace import tracing
from spacy_crup.report.candidates import Candidate
from spacy_crup.workflow.explain.ledger import Ledger
from spacy_crup.workflow.explain.rules import rule_decisions
from spacy_crup.workflow.explain.stage import Stage
from spacy_crup.workflow.load import load


def explain(nlp: Language | str | Path, text: str) -> list[Candidate]:
    """List the spans that a pipeline considers in a text, and why each is kept or lost.

    nlp: A pipeline, which is not changed, or anything that `load` opens.
    text: The text.
    RETURNS: The candidates by position. Those under a probability of 0.01 are left out.
    """
    if not isinstance(text, str):
        raise CrupError(f"Expected one text as a string, but found a {type(text).__name__}.")
    nlp = nlp if isinstance(nlp, Language) else load(nlp)
    if len(text) > nlp.max_length:
        raise CrupError(f"The text has over {nlp.max_length:,} characters. Explain a part of it.")
    ((_, candidates),) = explained(nlp, [nlp.make_doc(text)])
    return candidates


def explained(nlp: Language, docs: Iterable[Doc]) -> Iterator[tuple[Doc, list[Candidate]]]:
    """`nlp.pipe`, with each doc's candidates."""
    for batch in minibatch(docs, nlp.batch_size):
        ledgers = [Ledger(doc.text) for doc in batch]
        for name, pipe in nlp.pipeline:
            stage, given = Stage.of(nlp, name, pipe), batch
            # A rule may match on entities that it then changes, so it is asked first.
            ruled = {doc: rule_decisions(pipe, doc) for doc in given if isinstance(pipe, Ruler)}
            with tracing() as decisions:
                batch = list(run_pipe(pipe, given, batch_size=nlp.batch_size))
            for ledger, old, new in zip(ledgers, given, batch, strict=True):
                ledger.update(stage, new, ruled.get(old, decisions[old]))
        yield from zip(batch, (ledger.candidates() for ledger in ledgers), strict=True)
