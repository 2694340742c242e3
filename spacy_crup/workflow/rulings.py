"""A pipeline's rules on text that it has only tokenized, such as a guess's or a report's."""

from collections.abc import Collection
from typing import cast

from spacy.language import Language
from spacy.tokens import Doc

from spacy_crup.annotations import longest
from spacy_crup.corpus.terms import PREDICTED
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.predictor import Guess
from spacy_crup.pipeline.rule_matcher import PIECE
from spacy_crup.pipeline.rules import RULES, Ruler
from spacy_crup.pipeline.ruling import Ruling
from spacy_crup.scoring import Region
from spacy_crup.workflow.predictions import unannotated


def ruling_on(nlp: Language, doc: Doc) -> Ruling:
    if RULES not in nlp.pipe_names:
        return Ruling(())
    matcher = cast(Ruler, nlp.get_pipe(RULES)).matcher
    if matcher.attributes & PREDICTED:
        # Our recognizers are left out, as another thread may be teaching them.
        doc = nlp(unannotated(doc, nlp), disable=[RULES, *(one.name for one in learners(nlp))])
    return Ruling(matcher(doc))


def overruled(nlp: Language, doc: Doc, guess: Guess, labels: Collection[str]) -> Guess:
    """The guess for `labels` as the rules leave it. What they decide is not worth asking about."""
    ruling = ruling_on(nlp, doc)
    required = longest(entity for entity in ruling.required if entity.label in labels)
    taken = Region(required)
    lost = {one for one in guess.scores if taken.touches(one) or not ruling.allows(one)}
    scores = {one: guess.scores[one] for one in guess.scores if one not in lost}
    decided = " ".join(guess.text[start:end].lower() for start, end, _ in (*required, *lost))
    settled = {*decided.split(), *PIECE.findall(decided)}
    chances = {word: one for word, one in guess.uncertainties.items() if word not in settled}
    scores |= dict.fromkeys(required, 1.0)
    return guess._replace(scores=dict(sorted(scores.items())), uncertainties=chances)
