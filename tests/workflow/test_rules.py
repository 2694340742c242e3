"""Rules that hold beside the model."""

import json
import pickle
import re

import pytest
import spacy

import spacy_crup
from spacy_crup import CrupError
from spacy_crup.pipeline.rules import rules_of
from spacy_crup.workflow.teach.trainee import Trainee
from tests.support.tiny import entities
from tests.support.training import OLD_ENTITIES, SENTENCE, predictions, teach

ORDER = {"label": "ORDER", "regex": r"\d{3} \d{2}"}


def term(label, pattern, **more):
    return {"label": label, "pattern": pattern, **more}


def ruled(*rules, nlp=None, **options):
    nlp = nlp or spacy.blank("xx")
    spacy_crup.learn(nlp, rules=rules, measure=False, **options)
    return nlp


def mentions(doc):
    return [(s.text, s.label_, spacy_crup.confidence(s)) for s in doc.spans["crup_entities"]]


@pytest.fixture
def linear(trained_folders):
    return spacy.load(trained_folders["linear_ner"])


def test_rules_alone_are_saved_listed_and_reported(cli, tmp_path):
    rules = [
        term("DRUG", "folic acid", id="B9", comment="spaCy allows other keys"),
        term("DRUG", [{"lower": "aspirin"}]),
        term("DOSE", [{"LIKE_NUM": True}, {"TEXT": {"REGEX": {"IN": ["^mg$"]}}}]),
        ORDER,
    ]
    (file := tmp_path / "rules.jsonl").write_text("\n".join(map(json.dumps, rules)))
    status, output, errors = cli("learn", "blank:en", "--rules", file, "-o", tmp_path / "model")
    assert status == 0
    assert "as text" in " ".join(errors.split())
    assert "MORE_TEXT" in output and "your examples" not in output

    nlp = spacy.load(tmp_path / "model")
    assert [one for one in nlp.meta["requirements"] if one.startswith("spacy-crup")]
    for copy in (nlp, pickle.loads(pickle.dumps(nlp))):
        doc = copy("Folic acid, folic acid, ASPIRIN 5 mg: 123 45, not 9123 456")
        found = [("folic acid", "DRUG"), ("ASPIRIN", "DRUG"), ("5 mg", "DOSE"), ("123 45", "ORDER")]
        assert entities(doc) == found
        assert mentions(doc) == [(*one, 1.0) for one in found]
        assert doc.ents[0].id_ == "B9"
    assert mentions(nlp("")) == []
    listed = json.loads(cli("labels", "list", tmp_path / "model", "--json")[1])
    assert {one["label"]: one["rules"] for one in listed} == {"DRUG": 2, "DOSE": 1, "ORDER": 1}


def test_the_longest_match_is_the_entity_and_the_last_rule_breaks_a_tie():
    words = [term("A", "New"), term("A", "York"), term("B", "New York"), term("C", "New York")]
    doc = ruled(*words, term("D", [{"IS_DIGIT": True, "OP": "+"}]))("New York 1 2")
    assert entities(doc) == [("New York", "C"), ("1 2", "D")]
    assert [label for _, label, _ in mentions(doc)] == ["A", "C", "A", "D"]


def test_a_match_overrules_the_model_and_changes_nothing_else(linear):
    before = predictions(linear)
    ruled(ORDER, nlp=linear)
    assert predictions(linear) == before
    doc = ruled(term("NAME", "Okafor"), term("LOC", "in Oslo"), nlp=linear)(SENTENCE)
    assert entities(doc) == [("Okafor", "NAME"), ("in Oslo", "LOC")]
    assert [text for text, _, _ in mentions(doc)] == ["Dara Okafor", "Okafor", "in Oslo"]


def test_a_label_is_forbidden_only_within_the_words(linear, stock):
    bans = [
        term("PER", "Dara"),
        term("PER", "Oslo"),
        term("LOC", "in Oslo"),
        term("ORDER", "000 00"),
    ]
    for nlp in (linear, spacy.load(stock)):
        doc = ruled(ORDER, *(ban | {"forbid": True} for ban in bans), nlp=nlp)(SENTENCE)
        assert entities(doc) == OLD_ENTITIES[:1]
        assert "LOC" not in [label for _, label, _ in mentions(doc)]
        assert entities(doc) == entities(nlp(SENTENCE))
        assert ("000 00", "ORDER") not in entities(nlp("000 00"))


def test_an_entity_that_gave_way_to_a_forbidden_one_comes_back(stock, tiny_encoder):
    nlp = spacy.load(stock)
    docs = [nlp(text) for text in (SENTENCE, "yesterday Alice flew to Oslo .")]
    for doc in docs:
        doc.ents = [spacy.tokens.Span(doc, len(doc) - 2, len(doc) - 1, "CITY")]
    teach(nlp, docs, parent="LOC", encoder=tiny_encoder)
    assert ("Oslo", "CITY") in entities(nlp(SENTENCE))
    assert entities(ruled(term("CITY", "Oslo", forbid=True), nlp=nlp)(SENTENCE)) == OLD_ENTITIES


def test_rules_stay_last_through_learning_and_only_a_file_replaces_them(tiny_encoder):
    nlp = ruled(ORDER, term("DRUG", "aspirin", forbid=True), term("DRUG", "Oslo"))
    report = teach(nlp, "DRUG", encoder=tiny_encoder, rules=[term("PER", "Dara")], measure=True)
    assert report.comparison.new_labels.keys() == {"DRUG", "PER"}
    assert nlp.pipe_names == ["linear_ner", "crup_rules"]
    assert entities(nlp(SENTENCE)) == [("Dara", "PER"), ("Oslo", "DRUG")]

    ruled(term("per", "Dara Okafor"), nlp=nlp, afresh=True)
    teach(nlp, "DRUG", afresh=True)
    assert entities(nlp(SENTENCE)) == [("Dara Okafor", "PER"), ("Oslo", "DRUG")]
    assert [rule.label for rule in rules_of(nlp)] == ["ORDER", "DRUG", "DRUG", "PER"]


def test_a_failed_call_leaves_the_rules_as_they_were(linear):
    before = rules_of(ruled(term("LOC", "took"), nlp=linear))
    with pytest.raises(CrupError, match="cannot move"):
        teach(linear, "LOC", rules=[ORDER], afresh=True, encoder="another")
    assert rules_of(linear) == before
    assert ("took", "LOC") in entities(linear(SENTENCE))


def test_rules_follow_label_edits(stock):
    trip = term("TRIP", [{"LOWER": "in"}, {"ENT_TYPE": "LOC"}])
    nlp = ruled(
        trip, term("PER", "Dara Okafor", forbid=True), term("A", "took"), nlp=spacy.load(stock)
    )
    spacy_crup.rename_label(nlp, "LOC", "PLACE")
    spacy_crup.rename_label(nlp, "PER", "NAME")
    spacy_crup.merge_labels(nlp, ["A", "TRIP"], into="B")
    assert entities(nlp(SENTENCE)) == [("took", "B"), ("in Oslo", "B")]
    assert [(one.label, one.step) for one in spacy_crup.list_labels(nlp)] == [("B", 1), ("NAME", 1)]
    spacy_crup.remove_labels(nlp, ["B", "NAME"])
    assert entities(nlp(SENTENCE)) == [("Oslo", "PLACE")]
    assert "crup_rules" not in nlp.component_names


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"regex": "(a"}, "not a regular expression"),
        ({"regex": 5}, "either"),
        ({"regex": r"\d*"}, "no characters"),
        ({"regex": "[[:alpha:]]+"}, "not a regular expression"),
        ({"regex": r"$\d+"}, "text's ends"),
        ({"regex": "(?=ID)"}, "no characters"),
        ({"regex": "\bID\b"}, "backspace"),
        ({"regex": r"ID-(\d+\s?)+$"}, "could take hours"),
        ({"pattern": [{"TEXT": {"REGEX": "(a+)+$"}}]}, "could take hours"),
        ({"pattern": "a", "regex": "a"}, "either"),
        ({"pattern": "a", "forbidden": True}, "one switch"),
        ({"pattern": "a", "Forbidden": "yes"}, "one switch"),
        ({"pattern": "a", "forbid": "false"}, "one switch"),
        ({"pattern": "a", "forbid": True}, "never finds"),
        ({"pattern": []}, "not a token pattern"),
        ({"pattern": [{"COLOUR": "red"}]}, "not a token pattern"),
        ({"pattern": [{"LOWER": "Dutch"}]}, "lower case"),
        ({"pattern": [{"lower": "copper pan"}]}, "'copper', 'pan'"),
        ({"pattern": [{"TEXT": "bain-marie"}]}, "cuts that"),
        ({"pattern": [{"SHAPE": "ddddd"}]}, "four times"),
        ({"pattern": [{"LEMMA": "be"}]}, "sets LEMMA"),
        ({"pattern": [{"ENT_TYPE": "GPE"}]}, "labels are"),
        ({"pattern": [{"_": {"is_fruit": True}}]}, "extension"),
    ],
)
def test_a_bad_or_dead_rule_is_refused_by_its_line(tmp_path, rule, message):
    (file := tmp_path / "rules.jsonl").write_text(
        f"{json.dumps(ORDER)}\n\n{json.dumps({'label': 'X'} | rule)}"
    )
    with pytest.raises(CrupError, match=f"rules.jsonl, line 3: .*{message}"):
        spacy_crup.learn(nlp := spacy.blank("xx"), rules=file)
    assert nlp.component_names == []


def test_a_saved_expression_that_was_edited_badly_is_explained(tmp_path):
    ruled(ORDER).to_disk(tmp_path)
    (tmp_path / "crup_rules" / "rules.jsonl").write_text('{"label": "X", "regex": "a["}')
    with pytest.raises(CrupError, match="its rules"):
        spacy.load(tmp_path)


def test_tokens_that_only_an_exception_makes_are_no_dead_rule():
    pattern = [{"LOWER": "u.s."}, {"ORTH": "'ll"}, {"LOWER": "a b", "OP": "?"}]
    nlp = ruled(term("X", [pattern[0], pattern[2]]), term("Y", [pattern[1]]), nlp=spacy.blank("en"))
    assert entities(nlp("U.S. we'll")) == [("U.S.", "X"), ("'ll", "Y")]


def test_a_plain_list_takes_the_one_label_and_is_never_misread(tmp_path):
    (file := tmp_path / "firms.txt").write_text("Acme\nBig Co\n")
    spacy_crup.learn(nlp := spacy.blank("xx"), rules=file, labels=["ORG"])
    assert entities(nlp("Big Co")) == [("Big Co", "ORG")]
    file.write_text("Apple, Inc.\nAcme, Inc.\n")
    spacy_crup.learn(nlp, rules=file, labels=["ORG"])
    assert entities(nlp("Acme, Inc.")) == [("Acme, Inc.", "ORG")]
    with pytest.raises(CrupError, match="--rules"):
        spacy_crup.learn(nlp, terms=[term("ORG", "Acme", forbid=True)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pattern,label,forbid\nKafka,PER,true", "line 1: .*only terms"),
        (r'{"label": "X", "regex": "\d+"}', "line 1: .*backslash twice"),
        (r"ORD-\d{6},ORDER", 'line 1: .*"regex"'),
    ],
)
def test_a_rule_in_the_wrong_form_is_not_taken_for_a_term(cli, tmp_path, text, message):
    (file := tmp_path / "rules.txt").write_text(text)
    status, _, errors = cli("learn", "blank:xx", "--rules", file, "-o", tmp_path / "model")
    assert status and re.search(message, " ".join(errors.split()))


@pytest.mark.parametrize(
    "source", [r"\w+(\.\w+)*", r"([A-Z][a-z]+ ?)+", r"(\d{3}-?)+", r"(?m)a$\n^b", r"\$\d+$", "a++"]
)
def test_a_sound_expression_is_accepted(source):
    assert rules_of(ruled({"label": "X", "regex": source}))[0].regex == source


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("<b>ORD-123</b>, id=ORD-456;x", ["ORD-123", "ORD-456"]),
        ("XORD-123 ORD-1234 ORD-123x ORD-123\u0301", []),
        ("9123-456-78", ["456-78"]),
        ("category cat", ["category", "cat"]),
        ("<b>Django</b> Django+MySQL django Django2 Djangos", ["Django", "Django", "MySQL"]),
        ("<i>MYSQL</i> 5mg 5 MG", ["MYSQL", "5mg", "5 MG"]),
        ("New\nYork, New\n\nYork, the end. NET and .NET", ["New\nYork", ".NET"]),
        ("Café Cafe\u0301 Cafe", ["Café", "Cafe\u0301"]),
        ("我爱北京的ORD-123号", ["北京", "ORD-123"]),
    ],
)
def test_a_match_holds_by_characters_but_never_cuts_a_word(by_characters, text, found):
    doc = by_characters(text)
    assert [entity.text for entity in doc.ents] == found
    assert doc.text == text
    assert found or len(doc) == len(by_characters.make_doc(text))


@pytest.fixture(scope="module")
def by_characters():
    sources = [r"ORD-\d{3}", r"\d{3}-\d{2}", "(?ix) CAT | category # the longer must be tried"]
    word_lists = [[{"LOWER": "mysql"}], [{"LOWER": "5"}, {"LOWER": "mg"}]]
    terms = [term("X", one) for one in ("Django", "New York", ".NET", "北京", "Café", *word_lists)]
    return ruled(*({"label": "X", "regex": one} for one in sources), *terms)


def test_likely_slips_get_a_warning():
    rules = [term("TOOL", "a"), term("tool", "b"), {"label": "X", "regex": r"^\d+$"}]
    problems = spacy_crup.learn(spacy.blank("xx"), rules=rules, measure=False).problems
    assert [problem.kind for problem in problems] == ["anchored-rule", "similar-labels"]


def test_rules_hold_in_other_processes(by_characters):
    docs = by_characters.pipe(["<b>Django</b>", "id=ORD-123"], n_process=2, batch_size=1)
    assert list(map(mentions, docs)) == [[("Django", "X", 1.0)], [("ORD-123", "X", 1.0)]]


def test_what_a_rule_forbids_is_no_loss(stock):
    nlp, ban = spacy.load(stock), term("LOC", [{"ENT_TYPE": "LOC", "TEXT": "Oslo"}], forbid=True)
    docs = [nlp.make_doc(SENTENCE)]
    learned = spacy_crup.learn(nlp, rules=[ban], text=docs).comparison
    assert (learned.changed_sentences, learned.changed_words) == (1, ())
    assert not any(row.lost for sample in learned.samples for row in sample.retention)
    assert spacy_crup.compare(stock, nlp, docs).changed_words == ()


def test_guesses_obey_the_rules(linear, tmp_path):
    def spans(record):
        return [(SENTENCE[one["start"] : one["end"]], one["label"]) for one in record["spans"]]

    assert spans(*spacy_crup.suggest(linear, [SENTENCE])) == OLD_ENTITIES
    ruled(term("LOC", "Oslo", forbid=True), term("PER", "Dara"), term("X", "took"), nlp=linear)
    assert spans(*spacy_crup.suggest(linear, [SENTENCE])) == [("Dara", "PER")]
    linear.to_disk(tmp_path)
    trainee = Trainee(tmp_path, [SENTENCE], labels=["PER", "LOC"])
    trainee.relearn([])
    (guess,) = trainee.guess(list(trainee.pool.docs()))
    assert [(SENTENCE[one.start : one.end], one.label) for one in guess.scores] == [("Dara", "PER")]
