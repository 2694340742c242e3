"""Explanations agree with the pipeline, and their causes are true."""

import json
import threading
from copy import deepcopy

import pytest
import spacy
from hypothesis import example, given, settings
from hypothesis import strategies as st
from spacy.language import Language

import spacy_crup
from spacy_crup import CrupError, explain
from spacy_crup.annotations import Entity, mentions_of
from spacy_crup.corpus.rules import Rule
from spacy_crup.pipeline.rules import set_rules
from spacy_crup.pipeline.trace import is_tracing, tracing
from tests.saved.freeze import HERE, TEXTS
from tests.support.tiny import MENTIONS, toy_docs
from tests.support.training import SENTENCE, marked, teach, toy_texts

ODD = ["", " ", "<b>Oslo</b>+Alice", "Dara\nOkafor (Peru", "shop Emil San Novak", "Chen Chen Remo"]
RULES = [Rule("LOC", "Kyoto", forbid=True), Rule("SHOP", regex="shop in [A-Z]"), Rule("X", "Chen")]
PIECES = st.sampled_from(
    [*(name for names in MENTIONS.values() for name in names), *toy_texts(12), *ODD, "some", "shop"]
)
JOINTS = st.sampled_from([" ", " ", " ", "\n", " (", ") ", "+", ". "])


def by_words(nlp, text):
    return {(one.text, one.label): one for one in explain(nlp, text)}


def outcome(nlp, text, words, label):
    candidate = by_words(nlp, text)[words, label]
    return candidate.status, candidate.cause


def assert_agrees(nlp, texts):
    for text in texts:
        doc = nlp(text)
        candidates = {Entity(one.start, one.end, one.label): one for one in explain(nlp, text)}
        flat = {entity for entity, one in candidates.items() if one.status == "entity"}
        nested = {entity for entity, one in candidates.items() if one.status == "nested"}
        assert flat == set(map(Entity.of, doc.ents))
        assert nested == mentions_of(doc).keys() - flat
        for entity, confidence in mentions_of(doc).items():
            assert candidates[entity].probability == confidence
        for one in candidates.values():
            assert one.text == text[one.start : one.end]
            assert one.source or one.status == "lost"
            # Only a loss that no decision accounts for is put down to the component as a whole.
            assert "removed it" not in one.reason


@pytest.fixture(scope="module")
def layers(stock, tiny_encoder):
    """A stock `ner` under labels that nest, a child label and corrections."""
    nlp = spacy.load(stock)

    def learn(*texts, **options):
        teach(nlp, [marked(nlp.vocab, text) for text in texts], encoder=tiny_encoder, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("spacy_crup.pipeline.learner.ordinary_golds", lambda lang: [])
        teach(nlp, "DRUG", encoder=tiny_encoder)
        drugs = ("aspirin", "codeine", "insulin")
        learn(*(f"we gave Chen some_{drug}_today/DOSE ." for drug in drugs), "Chen took aspirin .")
        learn("Alice flew to Oslo/CITY .", "Peru is far from Oslo/CITY .", parent="LOC")
        learn("nothing happened at the shop/PER today .", "yesterday Bruno flew to Lagos .")
        learn("Farah took insulin in Lagos .", labels=["DRUG"])
    return nlp


def test_the_kept_candidates_are_the_pipeline_s_output(trained):
    spacy_crup.set_threshold(trained, "PER", 0.9)
    set_rules(trained, RULES)
    assert_agrees(trained, [*toy_texts(20), *ODD, " ".join(toy_texts(400))])


@pytest.fixture(scope="module")
def ruled_layers(layers):
    nlp = deepcopy(layers)
    set_rules(nlp, RULES)
    nlp.add_pipe("merge_entities")
    return nlp


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(PIECES, JOINTS).map("".join), max_size=8).map("".join))
@example("yesterday Bruno flew to Lagos .")
def test_so_they_are_through_every_layer(ruled_layers, text):
    assert_agrees(ruled_layers, [text])


@pytest.mark.filterwarnings("ignore:.*no longer a setting")
@pytest.mark.parametrize(
    "name", ["1/crup_ner", "1/optimized", "2/fscil_crf_ner", "2/imported", "3/corrected"]
)
def test_so_they_are_in_old_formats(name):
    assert_agrees(spacy.load(HERE / f"pipelines/format-{name}"), [*TEXTS, *ODD])


def test_a_threshold_is_the_cause_only_if_another_would_change_the_outcome(trained):
    spacy_crup.set_threshold(trained, "LOC", 1.0)
    texts = [*toy_texts(8), *ODD]
    lost = [(text, one) for text in texts for one in explain(trained, text) if one.label == "LOC"]
    assert any(one.cause == "threshold" for _, one in lost)
    spacy_crup.set_threshold(trained, "LOC", 0.0)
    for text, one in (pair for pair in lost if pair[1].status == "lost"):
        is_back = (one.start, one.end, "LOC") in mentions_of(trained(text))
        assert is_back == (one.cause == "threshold"), one


def test_spans_that_the_decoder_passed_over_are_listed(shared):
    lost = [one for text in ODD for one in explain(shared, text) if one.status == "lost"]
    assert lost
    assert all(0.01 <= one.probability < 1 for one in lost)


def test_each_layer_is_named_as_the_cause(layers):
    assert outcome(layers, SENTENCE, "Dara Okafor", "PER") == ("entity", "stock")
    assert outcome(layers, SENTENCE, "aspirin", "DRUG") == ("entity", "threshold")
    assert outcome(layers, "Alice flew to Oslo .", "Oslo", "LOC") == ("lost", "parent")
    assert outcome(layers, "Alice flew to Oslo .", "Oslo", "CITY") == ("entity", "threshold")
    assert outcome(layers, "Peru is far from Oslo .", "Peru", "CITY") == ("lost", "parent")
    text = "nothing happened at the shop today ."
    assert outcome(layers, text, "shop", "PER") == ("entity", "correction")
    assert outcome(layers, "yesterday Bruno flew to Lagos .", "Bruno", "PER") == (
        "lost",
        "correction",
    )
    found = by_words(layers, "we gave Chen some codeine today .")
    pair = [found["codeine", "DRUG"], found["some codeine today", "DOSE"]]
    kept, nested = sorted(pair, key=lambda one: one.status)
    assert (kept.status, nested.status, nested.cause) == ("entity", "nested", "rival")
    assert f'{kept.label} "{kept.text}"' in nested.reason


@pytest.mark.parametrize(
    ("config", "expected", "words"),
    [
        ({"overwrite_threshold": 1.0}, ("nested", "stock"), "needs 1.000 to replace the stock"),
        ({"overwrite_labels": []}, ("nested", "stock"), "may not replace the stock"),
        ({"overwrite_threshold": 0.0}, ("entity", "threshold"), "reaches the threshold of 0.4"),
    ],
)
def test_a_stock_entity_that_is_in_the_way(stock, trained_folders, config, expected, words):
    nlp = spacy.load(stock)
    ours = spacy.load(trained_folders["linear_ner"], config={"components": {"linear_ner": config}})
    spacy_crup.rename_label(ours, "LOC", "PLACE")
    nlp.add_pipe("linear_ner", source=ours).nlp = nlp
    found = by_words(nlp, SENTENCE)
    assert (found["Oslo", "PLACE"].status, found["Oslo", "PLACE"].cause) == expected
    assert words in found["Oslo", "PLACE"].reason
    assert found["Oslo", "LOC"].cause == ("stock" if expected[0] == "nested" else "rival")


def test_the_rule_that_decided_is_quoted(trained_folders):
    nlp = spacy.load(trained_folders["linear_ner"])
    set_rules(nlp, [*RULES, Rule("X", "Chen took", forbid=True)])
    found = by_words(nlp, "Chen took codeine in Kyoto , said Chen .")
    assert '{"label": "LOC", "pattern": "Kyoto", "forbid": true}' in found["Kyoto", "LOC"].reason
    chens = [one for one in explain(nlp, "Chen took codeine , said Chen .") if one.text == "Chen"]
    assert [(one.label, one.status, one.cause) for one in chens] == [
        ("PER", "entity", "threshold"),
        ("X", "lost", "rule"),
        ("PER", "lost", "rule"),
        ("X", "entity", "rule"),
    ]


def test_it_changes_nothing_and_leaves_other_threads_alone(shared):
    saved, seen = shared.to_bytes(exclude=["vocab", "tokenizer"]), []
    explain(shared, SENTENCE)
    assert shared.to_bytes(exclude=["vocab", "tokenizer"]) == saved
    assert not is_tracing()
    with tracing() as decisions:
        thread = threading.Thread(target=lambda: seen.append(shared(SENTENCE).ents))
        thread.start()
        thread.join()
    assert (len(seen[0]), decisions) == (2, {})


def test_a_foreign_component_is_named():
    Language.component("drop_entities", func=lambda doc: doc.set_ents([]) or doc)
    nlp = spacy.blank("xx")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Ann"}])
    nlp.add_pipe("drop_entities")
    (ann,) = explain(nlp, "Ann left")
    assert (ann.status, ann.cause, ann.source) == ("lost", "other", "rule")
    assert "'drop_entities' removed it" in ann.reason
    with pytest.raises(CrupError, match="one text as a string"):
        explain(nlp, ["Ann left"])


def test_mistakes_have_the_causes_that_explain_gives(layers):
    nlp = deepcopy(layers)
    set_rules(nlp, RULES)
    spacy_crup.set_threshold(nlp, "DRUG", 1.0)
    docs = toy_docs(nlp.vocab, 15, ["PER", "LOC", "DRUG"])
    docs += [marked(nlp.vocab, "at/LOC the/CITY end/X of/NEW it/DRUG")]
    mistakes = spacy_crup.evaluate(nlp, docs).mistakes
    assert {"threshold", "rule", "parent"} <= {one.cause for one in mistakes[:-5]}
    for one in (one for one in mistakes if one.index < 15):
        (same,) = (
            c
            for c in explain(nlp, docs[one.index].text)
            if (c.start, c.end, c.label) == (one.start, one.end, one.label)
        )
        assert (one.cause, one.reason) == (same.cause, same.reason)
    unseen = {one.text: one.cause for one in mistakes if (one.index, one.kind) == (15, "miss")}
    assert unseen == {
        "at": "stock",
        "the": "parent",
        "end": "rule",
        "of": "other",
        "it": "unlikely",
    }


def test_the_command_keeps_text_as_text(cli, trained_folders):
    folder, text = trained_folders["linear_ner"], "[red] \x1b yesterday Alice flew to Oslo ."
    status, out, _ = cli("explain", folder, text)
    assert (status, "\x1b" in out) == (0, False)
    assert r"[red] \x1b" in out
    assert "threshold: It reaches the threshold of 0.4." in out
    rows = json.loads(cli("explain", folder, text, "--json")[1])
    assert ("Oslo", "LOC", "entity") in [(one["text"], one["label"], one["status"]) for one in rows]
