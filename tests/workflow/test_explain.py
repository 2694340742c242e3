"""Explanations agree with the pipeline, and their causes are true."""

import json
import threading
from copy import deepcopy

import pytest
import spacy
from spacy.language import Language

import spacy_crup
from spacy_crup import CrupError, explain
from spacy_crup.annotations import Entity, mentions_of
from spacy_crup.corpus.rules import Rule
from spacy_crup.pipeline.rules import set_rules
from spacy_crup.pipeline.trace import is_tracing, tracing
from tests.support.training import SENTENCE, marked, teach, toy_texts

ODD = ["", " ", "<b>Oslo</b>+Alice", "Dara\nOkafor (Peru", "shop Emil San Novak", "Chen Chen Remo"]
RULES = [Rule("LOC", "Kyoto", forbid=True), Rule("SHOP", regex="shop in [A-Z]"), Rule("X", "Chen")]


def by_words(nlp, text):
    return {(one.text, one.label): one for one in explain(nlp, text)}


def outcome(nlp, text, words, label):
    candidate = by_words(nlp, text)[words, label]
    return candidate.status, candidate.cause


def assert_agrees(nlp, texts):
    for text in texts:
        doc, candidates = (
            nlp(text),
            {Entity(c.start, c.end, c.label): c for c in explain(nlp, text)},
        )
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


def test_so_they_are_through_every_layer(layers):
    nlp = deepcopy(layers)
    set_rules(nlp, RULES)
    nlp.add_pipe("merge_entities")
    assert_agrees(nlp, [*toy_texts(40), *ODD])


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


def test_the_command_keeps_text_as_text(cli, trained_folders):
    folder, text = trained_folders["linear_ner"], "[red] \x1b yesterday Alice flew to Oslo ."
    status, out, _ = cli("explain", folder, text)
    assert (status, "\x1b" in out) == (0, False)
    assert r"[red] \x1b" in out
    assert "threshold: It reaches the threshold of 0.4." in out
    rows = json.loads(cli("explain", folder, text, "--json")[1])
    assert ("Oslo", "LOC", "entity") in [(one["text"], one["label"], one["status"]) for one in rows]
