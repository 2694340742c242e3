"""Make a pipeline faster and smaller, by running its encoders in int8 with ONNX Runtime."""

from collections.abc import Callable, Sequence

from spacy.language import Language

from spacy_crup.corpus import Problem, ReadOptions
from spacy_crup.encoding.int8.runtime import import_runtime
from spacy_crup.encoding.transformer import TransformerEncoder
from spacy_crup.errors import CrupError
from spacy_crup.extras import import_extra
from spacy_crup.pipeline.learner import Learner, learners
from spacy_crup.report import Comparison
from spacy_crup.workflow.compare import compare_snapshots
from spacy_crup.workflow.compare.intended import IntendedChanges
from spacy_crup.workflow.compare.ordinary import ordinary_docs
from spacy_crup.workflow.compare.snapshot import Texts, take_snapshot
from spacy_crup.workflow.data import Data, as_corpus
from spacy_crup.workflow.history import record_step, steps
from spacy_crup.workflow.outcome import outcome


def optimize(
    nlp: Language,
    *,
    text: Data | None = None,
    options: ReadOptions | None = None,
    on_problems: Callable[[Sequence[Problem]], None] | None = None,
) -> Comparison | None:
    """Replace the encoders of our components by faster and smaller int8 ones.

    nlp: The pipeline, which is changed in place.
    text: Raw or annotated text, on which to compare the result with the original.
    options: How to read a file that is ambiguous.
    on_problems: Called with the text's warnings.
    RETURNS: That comparison, or None without `text`.
    """
    if not isinstance(nlp, Language):
        raise CrupError(f"optimize takes a pipeline, not {nlp!r}. Open it with spacy_crup.load.")
    import_extra("onnx", extra="onnx", purpose="optimize")
    import_runtime("optimize")
    from spacy_crup.encoding.int8.convert import convert

    # Whatever can fail comes before the first change.
    converted = [(component, convert(encoder)) for component, encoder in _float_encoders(nlp)]
    # Words read within the zone leave the string store with it, and so are never saved.
    with nlp.memory_zone():
        texts = None
        if text is not None:
            corpus = as_corpus(text, nlp, options, allow_raw=True)
            if on_problems is not None:
                on_problems(corpus.problems)
            texts = Texts(corpus.docs, corpus.labels, ordinary_docs(nlp))
            before = take_snapshot(nlp, texts)
        for component, int8 in converted:
            component.model.encoder_model.use_int8(int8)
            # A task that is under way holds the float encoder.
            component.suspend_task()
            record_step(nlp, "optimize", component.name, **outcome(None))
        if texts is None:
            return None
        comparison = compare_snapshots(before, take_snapshot(nlp, texts), texts, IntendedChanges())
    for step in steps(nlp)[-len(converted) :]:
        step |= outcome(comparison)
    return comparison


def _float_encoders(nlp: Language) -> list[tuple[Learner, TransformerEncoder]]:
    trained = [component for component in learners(nlp) if component.is_trained]
    if not trained:
        raise CrupError(
            "There is nothing to optimize: the pipeline has no trained component of ours, and "
            "rules use no encoder. Teach it a label from examples with `spacy-crup learn` first."
        )
    found = [
        (component, encoder)
        for component in trained
        if isinstance(encoder := component.model.encoder, TransformerEncoder)
    ]
    if not found:
        raise CrupError("The pipeline is optimized already.")
    return found
