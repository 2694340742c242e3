"""The texts and the pipelines that the sections share, each made when it is first needed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import cycle
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_model_from_config

from benchmarks.dataset import Dataset, count_mentions
from benchmarks.speed import peers
from benchmarks.speed.race import Contender
from spacy_crup.batching import first_words
from spacy_crup.workflow.evaluate import entity_labels, evaluate, predict_entities
from spacy_crup.workflow.learn import learn
from spacy_crup.workflow.load import load
from spacy_crup.workflow.optimize import optimize

#: As multiples of the words that are timed.
_TRAINED_ON, _SCORED_ON = 5, 10


@dataclass(frozen=True)
class Subject:
    """One of our pipelines. `depths` replaces the encoder's default."""

    component: str
    optimized: bool = False
    depths: tuple[float, ...] | None = None

    def __str__(self) -> str:
        depths = "" if self.depths is None else f", depths {list(self.depths)}"
        return self.component + depths + ", optimized" * self.optimized


@dataclass(kw_only=True)
class Bench:
    dataset: Dataset
    lang: str
    encoder: str
    classifier: str
    baseline: str
    #: How many words a timed run handles.
    limit: int
    repeats: int
    log: Callable[[str], None]
    _pipelines: dict[Subject, Language] = field(default_factory=dict)
    _scores: dict[Subject, dict[str, float]] = field(default_factory=dict)

    @cached_property
    def sentences(self) -> list[Doc]:
        return self.test_words(self.limit)

    @cached_property
    def training(self) -> list[Doc]:
        return first_words(self.dataset.part("train"), _TRAINED_ON * self.limit)

    @cached_property
    def scored(self) -> list[Doc]:
        return self.test_words(_SCORED_ON * self.limit)

    @cached_property
    def stock(self) -> Language:
        return peers.stock_pipeline(self.encoder, self.lang, self.training[:32])

    def test_words(self, words: int) -> list[Doc]:
        return first_words(self.dataset.scored("test"), words)

    def documents(self, *, words: int, count: int, separator: str = "") -> list[Doc]:
        """Test sentences joined into documents of exactly `words` tokens."""
        sentences: Iterator[Doc] = cycle(self.dataset.scored("test"))
        if separator:
            sentences = (Doc.from_docs([one, Doc(one.vocab, [separator])]) for one in sentences)
        joined = (Doc.from_docs(first_words(sentences, words)) for _ in range(count))
        return [doc[:words].as_doc() for doc in joined]

    def pipeline(self, subject: Subject) -> Language:
        if subject not in self._pipelines:
            self._pipelines[subject] = self._make(subject)
        return self._pipelines[subject]

    def contender(
        self, subject: Subject, docs: Sequence[Doc], *, scored: bool = False
    ) -> Contender:
        nlp = self.pipeline(subject)
        if scored and subject not in self._scores:
            self._scores[subject] = f1_on(nlp, self.scored)
        return annotating(str(subject), nlp, docs, self._scores[subject] if scored else {})

    def _make(self, subject: Subject) -> Language:
        if subject.optimized:
            return optimized(self.pipeline(Subject(subject.component, depths=subject.depths)))
        self.log(f"Training {subject}")
        encoder = {} if subject.depths is None else {"depths": list(subject.depths)}
        config = {"components": {subject.component: {"model": {"encoder": encoder}}}}
        nlp = load(f"blank:{self.lang}")
        learn(nlp, self.training, encoder=self.encoder, config=config, measure=False)
        return nlp


def annotating(
    name: str, nlp: Language, docs: Sequence[Doc], figures: dict[str, Any] | None = None
) -> Contender:
    """`nlp.pipe` on texts that are already split into words, up to reading their entities."""
    return Contender(name, partial(predict_entities, nlp, docs), sum(map(len, docs)), figures or {})


def f1_on(nlp: Language, docs: Sequence[Doc]) -> dict[str, float]:
    """The F1, unless `docs` have gold for none of the pipeline's labels."""
    labels = entity_labels(nlp) & count_mentions(docs).keys()
    return {"f1": evaluate(nlp, docs, labels=labels).micro.f1} if labels else {}


def copy_of(nlp: Language) -> Language:
    return load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())


def optimized(nlp: Language) -> Language:
    result = copy_of(nlp)
    optimize(result)
    return result
