"""Teach what our components know to a pipeline of spaCy's own components."""

import math
import random
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.batching import first_words
from spacy_crup.corpus import Corpus, Problem, ReadOptions
from spacy_crup.errors import CrupError
from spacy_crup.ordinary import read_ordinary
from spacy_crup.pipeline.gold import Gold
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.lessons import checksum
from spacy_crup.pipeline.rules import RULES, Ruler, active_rules
from spacy_crup.pipeline.stock import shown_as, stock_labels
from spacy_crup.report import Comparison
from spacy_crup.report.wording import listed
from spacy_crup.scoring import Annotation, Prediction
from spacy_crup.workflow.compare import compare_snapshots
from spacy_crup.workflow.compare.intended import IntendedChanges
from spacy_crup.workflow.compare.ordinary import ordinary_docs
from spacy_crup.workflow.compare.snapshot import Texts, take_snapshot
from spacy_crup.workflow.copying import private_copy
from spacy_crup.workflow.data import Data, as_corpus
from spacy_crup.workflow.distill.denials import Denials, corrected_labels, denial_of
from spacy_crup.workflow.distill.rulers import rule_warnings, rules_to_learn
from spacy_crup.workflow.distill.settings import read_settings
from spacy_crup.workflow.distill.student import make_student, needing_torch, pass_labels_on
from spacy_crup.workflow.distill.targets import Corrections, Passage, in_passages
from spacy_crup.workflow.distill.training import train
from spacy_crup.workflow.history import record_step
from spacy_crup.workflow.learn.config import ConfigSource
from spacy_crup.workflow.learn.examples import read_golds
from spacy_crup.workflow.learn.raw import RawText
from spacy_crup.workflow.outcome import outcome
from spacy_crup.workflow.predictions import unannotated
from spacy_crup.workflow.unused import unused_nested, with_unused

_ENOUGH_WORDS = 20_000
_ENOUGH_MENTIONS = 300
_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT_WORDS = 10_000
_FINER_TOKENS = "Keep the teacher for those, or give its tokenizer a rule that splits there."


@dataclass(frozen=True)
class Distillation:
    """What `distill` made. `comparison` is None if it was asked not to measure."""

    nlp: Language
    #: The words of the user's text that it learned from, and each label's mentions in training.
    words: int
    mentions: dict[str, int]
    warnings: list[str]
    comparison: Comparison | None


def distill(
    nlp: Language,
    text: Data,
    *,
    gold: Data | None = None,
    dev: Data | None = None,
    config: ConfigSource = None,
    seed: int = 0,
    options: ReadOptions | None = None,
    measure: bool = True,
    on_problems: Callable[[Sequence[Problem]], None] | None = None,
    on_progress: Callable[[str, int, int], None] | None = None,
) -> Distillation:
    """Make a pipeline with the same labels, which needs only what the base needed.

    nlp: The teacher, which is left as it is. Other threads may use it meanwhile.
    text: Raw text for it to label: a path, several paths, Examples or Docs. A tenth is held out.
    gold: Annotated data, which is trained on too, and wins where the teacher disagrees.
    dev: Annotated data to score both pipelines on.
    config: A config file or dict with a `[distill]` section.
    seed: On one CPU, the same seed gives the same model.
    options: How to read the files.
    measure: Whether to compare the result with its teacher. The model is the same either way.
    on_problems: Called with the data's warnings, before training.
    on_progress: Called with a stage's name, how much of it is done, and its size.
    RETURNS: The new pipeline, what it learned from, and how it compares with its teacher.
    """
    labels, corrected = _labels_to_distill(nlp), corrected_labels(nlp)
    settings, generator = read_settings(config), random.Random(seed)
    progress = on_progress or (lambda stage, done, total: None)
    nlp, zone = private_copy(nlp)
    denials, erased = Denials(corrected), list(map(denial_of, corrected))
    untrained = make_student(nlp, settings, erased)
    student, tokens = untrained.nlp, untrained.tokens
    # Words read within a zone leave the string store with it, and so are never saved.
    with zone():
        annotated, scored = (
            Corpus() if data is None else as_corpus(data, nlp, options) for data in (gold, dev)
        )
        source = RawText(text, nlp, options)
        docs = first_words(source.docs, settings.max_words)
        problems = annotated.problems + scored.problems + source.problems(docs)
        problems += unused_nested(annotated.docs, labels, "The distilled ner")
        if on_problems is not None:
            on_problems(problems)
        held_out, raw = _split(docs, [*annotated.docs, *scored.docs], generator)
        ordinary = read_ordinary(nlp.lang or "", "training") if settings.ordinary_text else ()

        tokens.suit_entities(nlp, raw, annotated.docs)
        ruler = rules_to_learn(nlp, student, map(tokens, docs))
        nested: Counter[str] = Counter()
        corrections = Corrections(nlp.vocab, annotated=annotated.labels, labels=labels)

        def passages_of(docs: Sequence[Doc]) -> list[list[Passage]]:
            passages = []
            guesses = _label(nlp, docs, denials, ruler, partial(progress, "Labelling"))
            for guess, doc in zip(guesses, docs, strict=True):
                found = Prediction.of(guess)
                counted = Annotation(guess, ()).counted(found) if found.hidden else ()
                nested.update(entity.label for entity in found.hidden.intersection(counted))
                runs = corrections.raw_runs(guess, tokens(doc), settings.min_confidence)
                passages.append(list(in_passages(runs)))
            return passages

        gold_passages: list[Passage] = []
        guesses = _label(nlp, annotated.docs, denials, ruler)
        for guess, doc in zip(guesses, annotated.docs, strict=True):
            gold_passages += in_passages(corrections.gold_runs(guess, doc, tokens(doc)))
        labelled = passages_of([*raw, *map(nlp.make_doc, ordinary)])
        left_out, cut = nested.copy(), corrections.inside_tokens.copy()
        own, everyday = labelled[: len(raw)], labelled[len(raw) :]
        if corrected and _mentions(own, corrected).total() < _ENOUGH_MENTIONS:
            # A correction that is held out would be lost.
            for doc, in_doc in zip(list(held_out), passages_of(held_out), strict=True):
                if _mentions([in_doc], corrected).total():
                    held_out.remove(doc)
                    raw.append(doc)
                    own.append(in_doc)
        words = sum(map(len, [*raw, *annotated.docs]))
        mentions = dict(_mentions([gold_passages, *own, *everyday], labels))
        shown = mentions | dict(_mentions([gold_passages, *own], corrected))
        _require_examples(shown, corrected, words, left_out, cut)

        passages = list(chain(*own, *everyday, *passages_of(denials.probes(nlp.vocab, generator))))
        on_step, exceptions = partial(progress, "Training"), corrected + erased
        needs_ner = any(run.label for run in chain(*passages, *gold_passages))
        if needs_ner:
            train(untrained, passages, gold_passages, settings, generator, on_step, exceptions)
        else:
            student.remove_pipe(untrained.ner.name)
        pass_labels_on(student)
        comparison = None
        if measure:
            texts = Texts([*scored.docs, *held_out] or docs, scored.labels, ordinary_docs(nlp))
            with student.memory_zone():
                own_texts = Texts([*map(tokens, texts.docs)], (), [*map(tokens, texts.ordinary)])
                before = take_snapshot(nlp, texts, flat=True)
                after = take_snapshot(student, own_texts, flat=True)
                # Each `ner` still lists the labels that a ruler renames or removes.
                after = replace(after, labels=after.labels & before.labels)
                comparison = compare_snapshots(before, after, texts, IntendedChanges())
            comparison = with_unused(comparison, problems)
        digest = checksum([*map(Gold.raw, docs), *read_golds(annotated, annotated.labels)])

    edited = {own: shown for own, shown in stock_labels(nlp).items() if shown != own}
    facts = {"words": words, "distilled": mentions, "checksum": digest, "seed": seed}
    facts |= {"shown_as": edited | dict.fromkeys(erased), **outcome(comparison)}
    record_step(student, "distill", untrained.ner.name if needs_ner else "rules", **facts)
    warnings = list(_warnings(student, words, mentions, corrected, annotated.labels))
    warnings += rule_warnings(nlp, ruler.matcher.rules)
    if tokens.is_changed and set(student.pipe_names) & set(nlp.pipe_names):
        warnings.append(
            "The tokenizer now cuts where entities and rules need it, as in markup, so the base's "
            "components see other tokens there. To keep them, set retokenize = false in [distill]."
        )
    if cut:
        warnings.append(
            "The result marks only whole tokens, so it did not learn the mentions that cut one: "
            f"{_by_label(cut)}. It misses those, or marks the whole token. {_FINER_TOKENS}"
        )
    if left_out:
        warnings.append(
            "The result has only doc.ents, so it neither learned nor was compared on the "
            f"teacher's nested mentions: {_by_label(left_out)}. Keep the teacher if you need those."
        )
    return Distillation(student, words, mentions, warnings, comparison)


def _by_label(counts: Mapping[str, int]) -> str:
    return listed(f"{count:,} of {label}" for label, count in sorted(counts.items()))


def _labels_to_distill(nlp: Language) -> list[str]:
    if not isinstance(nlp, Language):
        raise CrupError(f"distill takes a pipeline, not {nlp!r}. Open it with spacy_crup.load.")
    trained = [one for one in learners(nlp) if one.name in nlp.pipe_names and one.is_trained]
    labels = list(dict.fromkeys(label for one in trained for label in one.labels))
    if not (labels or active_rules(nlp)):
        raise CrupError(
            "There is nothing to distill: the pipeline has neither a trained component of ours "
            "nor rules. Teach it a label with `spacy-crup learn` first."
        )
    if clashes := [label for label, shown in shown_as(nlp, labels).items() if shown != label]:
        raise CrupError(
            f"{clashes[0]} is also the name of a stock label that was renamed or removed, and a "
            f"plain pipeline could not tell them apart. Rename it with `spacy-crup labels rename`."
        )
    return labels


def _split(
    docs: Sequence[Doc], annotated: Sequence[Doc], generator: random.Random
) -> tuple[list[Doc], list[Doc]]:
    """Docs to compare on, and to train on. Repeats and texts that have gold are left out."""
    taken = {_key_of(doc) for doc in annotated}
    distinct = [doc for key, doc in {_key_of(doc): doc for doc in docs}.items() if key not in taken]
    room = min(_HELD_OUT_SHARE * sum(map(len, distinct)), _MOST_HELD_OUT_WORDS)
    held_out, rest = [], []
    for doc in generator.sample(distinct, len(distinct)):
        if len(doc) <= room:
            room -= len(doc)
            held_out.append(doc)
        else:
            rest.append(doc)
    return held_out, rest


def _key_of(doc: Doc) -> str:
    """The same for a text however it was split into words."""
    return "".join(doc.text.split())


def _label(
    nlp: Language,
    docs: Sequence[Doc],
    denials: Denials,
    ruler: Ruler,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Doc]:
    """`ruler` stands in for the teacher's, with only the rules that the student must learn."""
    ours = [RULES, *(one.name for one in learners(nlp))]
    predicted = nlp.pipe((unannotated(doc, nlp) for doc in docs), disable=[RULES])
    uncorrected = iter(nlp.pipe((unannotated(doc, nlp) for doc in docs), disable=ours))
    for done, doc in enumerate(map(ruler, predicted), 1):
        if denials.labels:
            denials.mark(doc, next(uncorrected))
        on_progress(done, len(docs))
        yield doc


def _mentions(texts: Iterable[Iterable[Passage]], labels: Iterable[str]) -> Counter[str]:
    """For a corrected label, each correction is a mention."""
    counts = Counter(run.label for text in texts for passage in text for run in passage)
    return Counter({label: counts[label] + counts[denial_of(label)] for label in labels})


def _require_examples(
    mentions: Mapping[str, int],
    corrected: Collection[str],
    words: int,
    nested: Collection[str],
    cut: Collection[str],
) -> None:
    """The result would silently lack whatever the text does not show."""
    for label in (label for label, count in mentions.items() if not count):
        if label in cut:
            raise CrupError(
                f"In these {words:,} words {label} always cuts a token, and a plain pipeline marks "
                f"only whole tokens, so that label would be lost. {_FINER_TOKENS}"
            )
        if label in nested:
            raise CrupError(
                f"In these {words:,} words {label} is always nested with another entity, and a "
                "plain pipeline has only doc.ents, so that label would be lost. Give text in "
                "which it stands alone, or remove one of the labels first."
            )
        if label in corrected:
            raise CrupError(
                f"The model corrects no {label} in these {words:,} words, so its corrections would "
                "be lost. Pass the files that it learned them from as --gold."
            )
        raise CrupError(
            f"The model adds no {label} to these {words:,} words, so that label would be lost. "
            f"Give text with about {_ENOUGH_MENTIONS} mentions of it, or remove the label first."
        )


def _warnings(
    student: Language,
    words: int,
    mentions: Mapping[str, int],
    corrected: Collection[str],
    gold_labels: Collection[str],
) -> Iterator[str]:
    added = {label: count for label, count in mentions.items() if label not in corrected}
    if added and words < _ENOUGH_WORDS:
        yield f"{words:,} words are too few to learn from. Give at least {_ENOUGH_WORDS:,}."
    for label, count in added.items():
        if count < _ENOUGH_MENTIONS:
            needed = 1000 * math.ceil(words * _ENOUGH_MENTIONS / count / 1000)
            yield (
                f"{label} has only {count:,} of the {_ENOUGH_MENTIONS} mentions that it needs to "
                f"come near its teacher. That takes about {needed:,} words of such text."
            )
    if others := ", ".join(sorted(set(gold_labels) - set(mentions))):
        yield f"Only {', '.join(mentions) or 'the rules'} can be taught, not the gold's {others}."
    if heavy := needing_torch(student):
        yield f"The base's {', '.join(heavy)} is kept as it is, so the result still needs torch."
