"""Train the student's `ner` on labelled passages."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice

import numpy
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import Adam

from spacy_crup.batching import decayed
from spacy_crup.workflow.distill.settings import DistillSettings
from spacy_crup.workflow.distill.student import Student, tok2vec_of
from spacy_crup.workflow.distill.targets import Passage, Run

#: Passages with a correction are repeated up to this share of those with a mention.
_EXCEPTION_SHARE = 0.2
_MOST_REPEATS = 20


def train(
    student: Student,
    raw: Sequence[Passage],
    gold: Sequence[Passage],
    settings: DistillSettings,
    generator: random.Random,
    on_progress: Callable[[int, int], None],
    corrected: Collection[str] = (),
) -> None:
    """Each epoch has the gold, every passage with a mention, and a sample of the others.

    `corrected` are the labels whose mentions are exceptions to what the stock `ner` finds. They
    are few and hold for their own words, so they are repeated, and never varied.
    """
    ner = student.ner
    always: list[Passage] = list(gold)
    empty: list[Passage] = []
    # Where a corrected word needs no correction, the student learns the limits of the exception.
    touched = {run.words[-1] for run in chain(*raw, *gold) if run.label in corrected}
    for passage in raw:
        is_telling = any(run.label or run.words[0] in touched for run in passage)
        (always if is_telling else empty).append(passage)
    exceptions = [one for one in always if any(run.label in corrected for run in one)]
    if exceptions:
        share = math.ceil(_EXCEPTION_SHARE * len(always) / len(exceptions))
        always += exceptions * (min(share, _MOST_REPEATS) - 1)
    drawn = min(round(settings.empty_ratio * len(always)), len(empty))
    steps = math.ceil(settings.epochs * (len(always) + drawn) / settings.batch_size)
    steps = max(steps, settings.min_steps)
    mentions = defaultdict(list)
    for run in chain.from_iterable(always):
        if run.label:
            mentions[run.label].append(run)
    swappable = {label: runs for label, runs in mentions.items() if label not in corrected}
    counts = Counter(word.lower() for run in chain(*raw, *gold) for word in run.words)
    rates = {word: settings.scrambling / (settings.scrambling + n) for word, n in counts.items()}
    rates |= dict.fromkeys(map(str.lower, touched), 0.0)
    letters = _small_letters(always) or _small_letters(empty)

    def examples() -> Iterator[Example]:
        while True:
            epoch = always + generator.sample(empty, drawn)
            for passage in generator.sample(epoch, len(epoch)):
                swapped = _swap_mentions(passage, swappable, settings.swap_share, generator)
                varied = [_scramble(run, letters, rates, generator) for run in swapped]
                yield _example_of(varied, ner.vocab)

    for label in sorted(mentions):
        ner.add_label(label)
    optimizer = Adam(settings.learn_rate, L2=0.01, use_averages=False)
    # The zone keeps the text's words out of the saved strings.
    with _seeded(generator), ner.vocab.memory_zone():
        ner.initialize(lambda: list(islice(examples(), settings.batch_size)))
        if student.start is not None:
            tok2vec_of(ner).from_bytes(student.start)
        for step, batch in enumerate(islice(minibatch(examples(), settings.batch_size), steps)):
            optimizer.learn_rate = decayed(settings.learn_rate, step, steps)
            ner.update(batch, sgd=optimizer, drop=settings.dropout)
            on_progress(step + 1, steps)


def _small_letters(passages: Sequence[Passage]) -> list[str]:
    words = (word for passage in passages for run in passage for word in run.words)
    return [letter for word in words for letter in word if letter.islower()]


def _swap_mentions(
    passage: Passage, mentions: Mapping[str, Sequence[Run]], share: float, generator: random.Random
) -> Passage:
    return [
        generator.choice(mentions[run.label])
        if run.label and run.label in mentions and generator.random() < share
        else run
        for run in passage
    ]


def _scramble(
    run: Run, letters: Sequence[str], rates: Mapping[str, float], generator: random.Random
) -> Run:
    """Make some words unknown, but for their first letter and their shape.

    Words outside mentions take part too, or every unknown word would look like a mention.
    """

    def scrambled(word: str) -> str:
        if generator.random() >= rates[word.lower()]:
            return word
        return word[0] + "".join(generator.choice(letters) if c.islower() else c for c in word[1:])

    return Run(tuple(map(scrambled, run.words)), run.label)


def _example_of(passage: Passage, vocab: Vocab) -> Example:
    words = [word for run in passage for word in run.words]
    reference = Doc(vocab, words=words)
    entities, unknown, end = [], [], 0
    for run in passage:
        start, end = end, end + len(run.words)
        if run.label:
            entities.append(Span(reference, start, end, run.label))
        elif run.label is None:
            unknown.append(reference[start:end])
    reference.set_ents(entities, missing=unknown)
    return Example(Doc(vocab, words=words), reference)


@contextmanager
def _seeded(generator: random.Random) -> Iterator[None]:
    """Thinc draws weights and dropout from NumPy's global generator."""
    state = numpy.random.get_state()
    numpy.random.seed(generator.getrandbits(32))
    try:
        yield
    finally:
        numpy.random.set_state(state)
