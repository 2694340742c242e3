"""The main job: teach a pipeline labels, and measure what that did."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from spacy.language import Language

from spacy_crup.corpus import Corpus, Problem, ReadOptions
from spacy_crup.corpus.terms import TermSource, read_terms
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.gold import Gold, in_parts
from spacy_crup.pipeline.label_table import as_labels
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.lessons import checksum
from spacy_crup.pipeline.rules import RULES
from spacy_crup.pipeline.task import Progress, Run
from spacy_crup.report import Comparison
from spacy_crup.workflow.data import Data, as_corpus
from spacy_crup.workflow.history import record_step
from spacy_crup.workflow.learn.afresh import forget_labels
from spacy_crup.workflow.learn.choice import LINEAR, TaskFacts
from spacy_crup.workflow.learn.component import prepare_component
from spacy_crup.workflow.learn.config import ConfigSource, read_config
from spacy_crup.workflow.learn.examples import read_golds
from spacy_crup.workflow.learn.gazetteer import Gazetteer
from spacy_crup.workflow.learn.measuring import Measurement
from spacy_crup.workflow.learn.raw import ComparedText, RawText, in_halves
from spacy_crup.workflow.learn.rules import RuleChange
from spacy_crup.workflow.learn.spelling import Speller
from spacy_crup.workflow.learn.task_labels import parents_of, relevant_problems, taught_labels
from spacy_crup.workflow.outcome import outcome
from spacy_crup.workflow.unused import unused_nested, with_unused


@dataclass(frozen=True)
class Report:
    """What `learn` did. `comparison` is None if it was asked not to measure."""

    #: The name of the component that learned.
    component: str
    texts: int
    mentions: dict[str, int]
    training_steps: int
    problems: list[Problem]
    comparison: Comparison | None
    #: The name of the component's encoder. Rules alone have none.
    encoder: str | None
    #: Those of the labels that rest on a prior on entities.
    from_prior: list[str]
    #: The number of listed terms, by label.
    terms: dict[str, int]
    #: The component of an older format that became this `linear_ner`, if any.
    converted_from: str | None
    #: The number of given rules, by label.
    rules: dict[str, int]


def learn(
    nlp: Language,
    data: Data | None = None,
    *,
    terms: TermSource | None = None,
    rules: TermSource | None = None,
    labels: Iterable[str] | None = None,
    parent: str | None = None,
    afresh: bool = False,
    component: str | None = None,
    encoder: str | None = None,
    text: Data | None = None,
    dev: Data | None = None,
    protect: Iterable[str] | None = None,
    config: ConfigSource = None,
    seed: int = 0,
    options: ReadOptions | None = None,
    measure: bool = True,
    checkpoints: str | Path | None = None,
    on_problems: Callable[[Sequence[Problem]], None] | None = None,
    on_progress: Callable[[str, int, int], None] | None = None,
) -> Report:
    """Teach a pipeline, in place, the labels that the data is annotated for.

    If this fails or is interrupted, the pipeline is as it was.

    nlp: The pipeline, as `spacy_crup.load` opens it.
    data: The annotated data: a path, several paths, Examples or Docs.
    terms: A term list: a file, strings, spaCy patterns, or a dict of them by label. Its matches in
        `text` are likely mentions. With it, `data` is optional.
    rules: Terms, spaCy patterns and regular expressions that always give or forbid a label: a
        file, or strings and dicts. They join the earlier ones, and need no `data`.
    labels: The labels that the data is annotated for; by default, those in it. For texts without
        entities, the default is the one label that the pipeline wrongly finds in them.
    parent: An old label that the new ones are kinds of. They take only its entities.
    afresh: First forget all that was learned for the labels. Their thresholds, parents and
        children stay, and a stock label loses only its corrections. Only a label that `rules`
        names loses its earlier rules.
    component: A factory, or a component's name. By default `linear_ner`, unless the pipeline has
        a component that was added or trained for such a task.
    encoder: The encoder of a new component: fast, which is the default for English, accurate,
        multilingual, which is that for other languages, or any Hugging Face model.
    text: Raw text. Half of its first 20,000 words is trained on, and half is compared on.
    dev: Annotated data to score on.
    protect: The old labels that the verdict covers; by default, all.
    config: A config file or dict, with our component's settings and a `[learn]` section.
    seed: On one CPU and thread count, the same seed gives the same model.
    options: How to read the files.
    measure: Whether to score and compare the result. The model is the same either way.
    checkpoints: A folder from which an interrupted run resumes.
    on_problems: Called with the data's warnings, before training.
    on_progress: Called with a stage's name, how much of it is done, and its size.
    RETURNS: What was learned, and how the pipeline compares with what it was.
    """
    if not isinstance(nlp, Language):
        raise CrupError(f"learn takes a pipeline, not {nlp!r}. Open it with spacy_crup.load.")
    if data is None and terms is None and rules is None:
        raise CrupError("There is nothing to learn from. Give annotated data, terms or rules.")
    is_trained = data is not None or terms is not None
    if not is_trained and (parent or component or encoder or config):
        raise CrupError("--from, --component, --encoder and --config need data, not rules alone.")
    speller = Speller(nlp)
    labels = None if labels is None else as_labels(map(speller.label, as_labels(labels)))
    parent = parent and speller.label(parent)
    settings = read_config(config)
    progress = on_progress or (lambda stage, done, total: None)
    # Words read within the zone leave the string store with it, and so are never saved.
    with _forgetting_words(nlp), ExitStack() as undo:
        corpus = Corpus() if data is None else speller.corpus(as_corpus(data, nlp, options))
        dev_corpus = Corpus() if dev is None else speller.corpus(as_corpus(dev, nlp, options))
        raw = RawText(text, nlp, options, as_passages=terms is not None)
        gazetteer = (
            Gazetteer(nlp, raw=raw.docs)
            if terms is None
            else Gazetteer(
                nlp, *read_terms(terms, labels, options, corpus.labels, speller.label), raw.docs
            )
        )
        replayed, compared = in_halves(gazetteer.sample.docs)
        taught = taught_labels(nlp, corpus, labels, gazetteer.labels) if is_trained else []
        parents = parents_of(nlp, taught, parent, afresh=afresh)
        ruling = RuleChange(nlp, rules, speller, options, labels=labels, taught=taught)
        problems = speller.problems(as_labels([*taught, *ruling.counts])) + ruling.problems
        problems += corpus.problems if afresh else relevant_problems(nlp, corpus, taught)
        problems += dev_corpus.problems + gazetteer.problems + raw.problems(gazetteer.sample.docs)
        if on_problems is not None:
            on_problems(problems)

        golds = read_golds(corpus, taught)
        if labels is None:
            # Data without any mention of a listed label was not annotated for it.
            unsought = frozenset(gazetteer.labels).difference(corpus.labels or gazetteer.labels)
            golds = [replace(gold, silent_on=gold.silent_on | unsought) for gold in golds]
        parts = in_parts(golds)
        if is_trained and terms is None and all(part.is_raw for part in parts):
            raise CrupError("No word of the data is annotated, so there is nothing to learn.")
        measurement = None
        if measure:
            examples = zip(corpus.docs, golds, strict=True)
            measurement = Measurement(
                nlp,
                examples,
                taught,
                parents,
                dev=dev_corpus,
                raw=compared if is_trained else gazetteer.sample.docs,
                seed=seed,
                afresh=afresh,
                rules=ruling.counts,
                protect=protect,
            )
        ruling.apply(undo, afresh=afresh)
        if not is_trained:
            comparison = with_unused(measurement.compare(), problems) if measurement else None
            undo.pop_all()
            ruling.record(comparison)
            return Report(RULES, 0, {}, 0, problems, comparison, None, [], {}, None, ruling.counts)
        task = TaskFacts(taught, sum(corpus.mentions[label] for label in taught), parent)
        learner, converted = prepare_component(
            nlp, task, wanted=component, encoder=encoder, config=settings, seed=seed, undo=undo
        )
        if nlp.get_pipe_meta(learner.name).factory != LINEAR:
            problems += unused_nested(corpus.docs, taught, learner.name)
        added = [label for label in taught if afresh or label not in learner.labels]
        if afresh:
            forget_labels(nlp, taught, exemplified={*corpus.labels, *gazetteer.labels}, undo=undo)
        folder = None if checkpoints is None else Path(checkpoints)
        unannotated = [] if isinstance(text, ComparedText) else in_parts(map(Gold.raw, replayed))

        def fit(texts: Sequence[Gold], shown: Progress) -> int:
            run = Run(settings=settings.learn, seed=seed, checkpoints=folder, on_progress=shown)
            return gazetteer.fit(learner, texts, run, labels=taught, raw=unannotated, parent=parent)

        with learner.caching(parts, partial(progress, "Encoding")):
            if measurement:
                stage = partial(progress, "Testing on held-out examples")
                measurement.cross_validate(learner, fit, stage)
            steps = fit(parts, partial(progress, "Training"))
            found = gazetteer.findings(learner) if measurement else None

        comparison = None
        if measurement:
            comparison = with_unused(replace(measurement.compare(), terms=found), problems)
        undo.pop_all()

    mentions = {label: corpus.mentions[label] for label in taught}
    listed = dict(Counter(term.label for term in gazetteer.terms))
    facts: dict[str, object] = {"added": added, "mentions": mentions, "texts": corpus.texts}
    others = {"terms": listed, "parents": parents, "converted_from": converted, "afresh": afresh}
    facts |= {name: fact for name, fact in others.items() if fact}
    facts |= {"checksum": checksum(golds, gazetteer.terms), "seed": seed}
    record_step(nlp, "learn", learner.name, **facts, **outcome(comparison, taught))
    ruling.record(comparison)
    return Report(
        learner.name,
        corpus.texts,
        mentions,
        steps,
        problems,
        comparison,
        encoder=learner.model.encoder_model.source,
        from_prior=learner.labels_from_prior(taught),
        terms=listed,
        converted_from=converted,
        rules=ruling.counts,
    )


@contextmanager
def _forgetting_words(nlp: Language) -> Iterator[None]:
    try:
        with nlp.memory_zone():
            yield
    finally:
        for component in learners(nlp):
            for label in component.labels:
                nlp.vocab.strings.add(label)
