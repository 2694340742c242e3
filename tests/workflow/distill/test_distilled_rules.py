"""Rules become spaCy's own rulers."""

import pytest
import spacy
from spacy.tokens import Span

import spacy_crup
from spacy_crup.corpus.rules import Rule
from spacy_crup.pipeline.rules import set_rules
from spacy_crup.workflow.distill.rulers import add_rulers
from tests.support.tiny import entities
from tests.support.training import SENTENCE

RULES = [
    {"label": "VERB", "pattern": "took"},
    {"label": "ORDER", "regex": r"(?i)ord\d+"},
    {"label": "WHEN", "regex": "shop today"},
    {"label": "LOC", "pattern": "Oslo", "forbid": True},
    {"label": "PER", "pattern": [{"IS_DIGIT": True, "OP": "+"}], "forbid": True},
]


def test_rules_survive_and_what_cannot_is_said(teacher_folder, raw_file, tmp_path):
    spacy_crup.learn(teacher := spacy.load(teacher_folder), rules=RULES, measure=False)
    config = {"distill": {"min_steps": 2, "epochs": 1, "ordinary_text": False}}
    result = spacy_crup.distill(teacher, raw_file, config=config, measure=False)
    result.nlp.to_disk(tmp_path)
    student = spacy.load(tmp_path)
    assert student.meta["requirements"] == []
    assert "crup" not in student.config.to_str()
    found = entities(student(f"{SENTENCE} ORD12 xord12"))
    assert [one for one in found if one[1] in ("VERB", "ORDER", "LOC") and one[0] != "xord12"] == [
        ("took", "VERB"),
        ("ORD12", "ORDER"),
    ]
    assert ("xord12", "ORDER") not in found
    assert student.get_pipe("distilled_ner").labels == ("DRUG", "WHEN")
    for words in ("as text", "a single one", "'shop today', [{'IS_DIGIT': True, 'OP': '+'}] will"):
        assert words in " ".join(result.warnings)


@pytest.mark.parametrize("text", ["a b", "x a b y", "a b a b"])
def test_a_stock_ruler_forbids_exactly_what_ours_does(text):
    ours, stock, length = spacy.blank("xx"), spacy.blank("xx"), len(text.split())
    set_rules(ours, [Rule("X", "a b", forbid=True), Rule("X", "a", forbid=True)])
    add_rulers(ours, lambda factory, *_: stock.add_pipe(factory))
    for start, end in ((a, b) for b in range(length + 1) for a in range(b)):
        docs = [stock.make_doc(text), ours.make_doc(text)]
        for doc in docs:
            doc.set_ents(
                [Span(doc, start, end, "X"), *[Span(doc, end, length, "X")] * (end < length)]
            )
        assert entities(stock(docs[0])) == entities(ours(docs[1]))
