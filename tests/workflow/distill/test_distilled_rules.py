"""Rules become spaCy's own rulers."""

import pytest
import spacy
from spacy.tokens import Span

import spacy_crup
from spacy_crup.corpus.rules import Rule
from spacy_crup.pipeline.rules import rules_of, set_rules
from spacy_crup.workflow.distill.rulers import add_rulers
from tests.support.tiny import entities
from tests.support.training import SENTENCE
from tests.workflow.distill.conftest import BRIEF

RULES = [
    {"label": "VERB", "pattern": "took"},
    {"label": "ORDER", "regex": r"(?i)ord\d+"},
    {"label": "WHEN", "regex": "shop today"},
    {"label": "LOC", "pattern": "Oslo", "forbid": True},
    {"label": "PER", "pattern": [{"IS_DIGIT": True, "OP": "+"}], "forbid": True},
]


def test_rules_survive_and_what_cannot_is_said(teacher_folder, raw_file, tmp_path):
    spacy_crup.learn(teacher := spacy.load(teacher_folder), rules=RULES, measure=False)
    result = spacy_crup.distill(teacher, raw_file, config=BRIEF, measure=False)
    result.nlp.to_disk(tmp_path)
    student = spacy.load(tmp_path)
    assert student.meta["requirements"] == []
    assert "crup" not in student.config.to_str()
    found = [("Dara Okafor", "PER"), ("took", "VERB"), ("aspirin", "DRUG")]
    assert entities(student(SENTENCE)) == entities(teacher(SENTENCE)) == found
    orders = [text for text, label in entities(student("ORD12 xord12")) if label == "ORDER"]
    assert orders == ["ORD12"]
    assert student.get_pipe("distilled_ner").labels == ("DRUG", "WHEN")
    for words in (
        "as text",
        "across a space",
        "'shop today', [{'IS_DIGIT': True, 'OP': '+'}] will",
    ):
        assert words in " ".join(result.warnings)


@pytest.fixture(scope="module")
def rules_alone(tmp_path_factory):
    """A teacher without a model, and its student as spaCy loads it."""
    expressions = [r"ORD-\d{4}-\d\d", r"(?ix) v \d+ (\.\d+)+  # a version", r"(?P<a>q)(?P=a)"]
    terms = ["Django", "poly(vinyl alcohol)", [{"LOWER": "mysql"}], "Kafka"]
    rules = [
        *({"label": "CODE", "regex": one} for one in [*expressions, r"(?P<a>z)(?P=a)"]),
        *({"label": "TECH", "pattern": one} for one in terms),
        {"label": "TECH", "pattern": "Franz Kafka", "forbid": True},
    ]
    spacy_crup.learn(teacher := spacy.blank("en"), rules=rules, measure=False)
    made = spacy_crup.distill(teacher, [teacher.make_doc("It is ORD-2024-01 in <b>Django</b>.")])
    assert made.nlp.pipe_names == ["rules", "forbidding_rules"] and len(made.warnings) == 1
    made.nlp.to_disk(folder := tmp_path_factory.mktemp("rules"))
    return teacher, made.nlp, spacy.load(folder)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("<b>Django</b> [MySQL](https://example.org) Django+MYSQL Djangos", 4),
        ('{"tool":"Django","order":"ORD-2024-01"} 7,Django,8', 3),
        ("ORD-2024-01 (ORD-2024-02), id:ORD-2024-03/x ORD-2024-04</b> XORD-2024-05", 4),
        ("V1.2-beta v1.2.3. dev1.2 qq zz", 4),
        ("<i>poly(vinyl alcohol)</i> <b>Franz Kafka</b> <b>Kafka</b>", 2),
    ],
)
def test_rules_alone_are_distilled_and_hold_in_markup_that_the_text_lacked(
    rules_alone, text, count
):
    expected, *found = (entities(nlp(text)) for nlp in rules_alone)
    assert len(expected) == count and found == [expected, expected]


def test_a_pattern_for_a_token_that_is_now_cut_is_named(cli, raw_file, tmp_path):
    rules = [{"label": "A", "pattern": "Django"}, {"label": "B", "pattern": [{"ORTH": "a(b"}]}]
    spacy_crup.learn(teacher := spacy.blank("xx"), rules=rules, measure=False)
    teacher.to_disk(tmp_path / "in")
    status, _, errors = cli("distill", tmp_path / "in", raw_file, "-o", tmp_path / "out")
    assert status == 0 and "Distilled the rules." in errors
    assert "[{'ORTH': 'a(b'}] will not always hold" in " ".join(errors.split())


@pytest.mark.parametrize("text", ["a b", "x a b y", "a b a b"])
def test_a_stock_ruler_forbids_exactly_what_ours_does(text):
    ours, stock, length = spacy.blank("xx"), spacy.blank("xx"), len(text.split())
    set_rules(ours, [Rule("X", "a b", forbid=True), Rule("X", "a", forbid=True)])
    add_rulers(stock, rules_of(ours), lambda factory, *_: stock.add_pipe(factory))
    for start, end in ((a, b) for b in range(length + 1) for a in range(b)):
        docs = [stock.make_doc(text), ours.make_doc(text)]
        for doc in docs:
            doc.set_ents(
                [Span(doc, start, end, "X"), *[Span(doc, end, length, "X")] * (end < length)]
            )
        assert entities(stock(docs[0])) == entities(ours(docs[1]))
