"""Annotation as the set of tags that each word may have."""

from dataclasses import replace

import pytest
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab

from spacy_crup.annotations import REJECTED_KEY
from spacy_crup.pipeline.gold import Gold, allowed_tags, read_gold
from spacy_crup.pipeline.label_table import LabelTable
from tests.support.training import marked

TAGS = ["O", "B-PER", "I-PER", "B-DRUG", "I-DRUG"]
NOT_DRUG, ANYTHING = "O B-PER I-PER", " ".join(TAGS)


def allowed(gold, annotated=("DRUG",)):
    rows = allowed_tags([gold], LabelTable(["PER", "DRUG"]), annotated).tolist()
    return [" ".join(tag for tag, may in zip(TAGS, row, strict=True) if may) for row in rows]


def gold_of(doc):
    return read_gold(Example(doc, doc))


@pytest.fixture
def doc():
    return marked(Vocab(), "Alice took folic_acid/DRUG today")


def test_unannotated_words_are_only_not_the_annotated_labels(doc):
    assert allowed(gold_of(doc)) == [NOT_DRUG, NOT_DRUG, "B-DRUG", "I-DRUG", NOT_DRUG]
    assert allowed(gold_of(doc), ["PER", "DRUG"]) == ["O", "O", "B-DRUG", "I-DRUG", "O"]


def test_a_text_is_annotated_for_the_labels_in_it_and_not_those_it_is_silent_on(doc):
    assert allowed(gold_of(doc), [])[0] == NOT_DRUG
    silent = replace(gold_of(doc), silent_on=frozenset(["PER"]))
    assert allowed(silent, ["PER", "DRUG"])[0] == NOT_DRUG


def test_a_missing_word_may_be_anything_but_more_of_the_entity_before_it(doc):
    doc.set_ents(doc.ents, default="missing")
    assert allowed(gold_of(doc)) == [ANYTHING, ANYTHING, "B-DRUG", "I-DRUG", f"{NOT_DRUG} B-DRUG"]


def test_a_rejected_span_rules_out_only_its_own_label():
    doc = Doc(Vocab(), words=["tea", "please"])
    doc.spans[REJECTED_KEY] = [Span(doc, 0, 1, "DRUG")]
    assert not gold_of(doc).is_raw
    assert allowed(gold_of(doc)) == [f"{NOT_DRUG} I-DRUG", ANYTHING]


def test_whitespace_is_left_out_and_entities_keep_their_words():
    doc = Doc(Vocab(), words=[" ", "took", "folic", "\u200b", "acid", "\n"], spaces=[False] * 6)
    doc.set_ents([Span(doc, 0, 1, "PER"), Span(doc, 2, 6, "DRUG")])
    assert gold_of(doc) == Gold(["took", "folic", "acid"], [(1, 3, "DRUG")], [], [])


def test_a_token_that_the_gold_cuts_is_missing_and_not_outside():
    reference = marked(Vocab(), "take anti insulin/DRUG and folic_acid/DRUG")
    predicted = Doc(reference.vocab, words=["take", "antiinsulin", "and", "folic", "acid"])
    gold = read_gold(Example(predicted, reference))
    assert (gold.entities, gold.missing) == ([(3, 5, "DRUG")], [1])
