"""Labels side by side: none costs another, the order does not matter, and they can nest."""

import random

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example

import spacy_crup
from spacy_crup.annotations import Entity, mentions_of, set_gold_spans
from spacy_crup.pipeline.decoding import Found
from tests.support.tiny import blank_with, entities, toy_docs
from tests.support.training import SENTENCE, marked, teach, toy_texts

#: Each label's mentions, from a toy sentence's names. They are alike, touch, nest and cross.
SCHEMA = {
    "PER": lambda names: [one for one in names if one.label_ == "PER"],
    "DRUG": lambda names: [one for one in names if one.label_ == "DRUG"],
    "NORTH": lambda names: [one for one in names if one.text in ("Paris", "Oslo", "Kyoto")],
    "SOUTH": lambda names: [one for one in names if one.text in ("Lagos", "Peru", "San Remo")],
    "DOSING": lambda names: [n.doc[n.start - 1 : n.end] for n in names if n.label_ == "DRUG"],
    "PLACING": lambda names: [n.doc[n.start : n.end + 1] for n in names if n.label_ == "LOC"],
}


def lesson(vocab, *labels, count=12, seed=0, picked=False):
    """If `picked`, no text shows a place that is not of these labels."""
    docs = []
    for doc in toy_docs(vocab, 200, ["PER", "LOC", "DRUG"], seed):
        names = doc.ents
        spans = [Span(doc, s.start, s.end, label) for label in labels for s in SCHEMA[label](names)]
        if not picked or len(spans) == sum(name.label_ == "LOC" for name in names) > 0:
            set_gold_spans(doc, spans)
            docs.append(doc)
    return docs[:count]


@pytest.fixture
def learn(tiny_encoder):
    def run(*lessons, nlp=None, **options):
        nlp = nlp or spacy.blank("xx")
        for docs in lessons:
            teach(nlp, docs, encoder=tiny_encoder, **options)
        return nlp

    return run


def found(nlp):
    docs = list(nlp.pipe(toy_texts(60)))
    return [mentions_of(doc) for doc in docs], [entities(doc) for doc in docs]


def random_lessons(seed):
    generator, vocab = random.Random(seed), spacy.vocab.Vocab()
    return {
        label: lesson(vocab, label, seed=seed, picked=label in ("NORTH", "SOUTH"))
        for label in ["NORTH", *generator.sample(sorted(SCHEMA.keys() - {"NORTH"}), 3)]
    }


@pytest.mark.parametrize("seed", range(4))
def test_a_label_loses_only_to_the_same_words_and_removal_restores_all(learn, seed):
    nlp, states = spacy.blank("xx"), []
    for label, docs in (lessons := random_lessons(seed)).items():
        states.append(found(learn(docs, nlp=nlp)))
        for before, after in zip(states[-2][0], states[-1][0], strict=True) if states[1:] else ():
            kept = {one: p for one, p in before.items() if one._replace(label=label) not in after}
            others = {one: p for one, p in after.items() if one.label != label}
            assert others == pytest.approx(kept, abs=1e-5)
    assert {one.label for own in states[-1][0] for one in own} == set(lessons)
    for label, state in zip(reversed(lessons), states[-2::-1], strict=False):
        spacy_crup.remove_labels(nlp, [label])
        assert found(nlp) == state


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_teaching_does_not_matter(learn, seed):
    lessons = list(random_lessons(seed).values())
    (mentions, flat), (others, other_flat) = found(learn(*lessons)), found(learn(*lessons[::-1]))
    assert flat == other_flat and any(flat)
    assert mentions == [pytest.approx(own, abs=1e-5) for own in others]


@pytest.mark.parametrize(("word", "label"), [("Oslo", "NORTH"), ("Lagos", "SOUTH")])
def test_of_two_rivals_that_never_met_the_likelier_keeps_the_words(learn, word, label):
    vocab, text = spacy.vocab.Vocab(), f"yesterday Chen flew to {word} ."
    lessons = {one: lesson(vocab, one, picked=True) for one in ("NORTH", "SOUTH")}
    for one, docs in lessons.items():
        spacy_crup.set_threshold(alone := learn(docs), one, 0.1)
        assert entities(alone(text)) == [(word, one)]
    both = learn(*lessons.values())
    both.get_pipe("linear_ner").thresholds.update(dict.fromkeys(lessons, 0.1))
    assert [(text[start:end], own) for start, end, own in mentions_of(both(text))] == [
        (word, label)
    ]


def test_a_correction_beats_a_rival_in_other_texts_too(learn):
    vocab = spacy.vocab.Vocab()
    nlp = learn(*(lesson(vocab, label, picked=True) for label in ("NORTH", "SOUTH")))
    assert entities(nlp("yesterday Alice flew to Lagos .")) == [("Lagos", "SOUTH")]
    learn([marked(vocab, "yesterday Chen flew to Lagos/NORTH .")], nlp=nlp)
    assert entities(nlp("yesterday Alice flew to Lagos .")) == [("Lagos", "NORTH")]


@pytest.mark.parametrize("entry", ["learn", "update"])
def test_nested_gold_is_learned_and_scored(learn, tiny_encoder, entry, tmp_path):
    nlp = blank_with("linear_ner", tiny_encoder, lang="xx")
    docs = lesson(nlp.vocab, "DRUG", "DOSING", count=30)
    if entry == "learn":
        teach(nlp, docs)
    else:
        nlp.update([Example(Doc(nlp.vocab, words=[t.text for t in doc]), doc) for doc in docs])
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)(SENTENCE)
    group = [(span.text, span.label_) for span in doc.spans["crup_entities"]]
    assert group == [("took aspirin", "DOSING"), ("aspirin", "DRUG")]
    assert len(doc.ents) == 1
    assert spacy_crup.evaluate(nlp, lesson(nlp.vocab, "DRUG", "DOSING", seed=1)).micro.f1 > 0.9


def test_a_paper_s_component_learns_the_longest_and_says_so(paper, tiny_encoder):
    nlp = spacy.blank("xx")
    docs = [*lesson(nlp.vocab, "DRUG", "DOSING", count=50), marked(nlp.vocab, "codeine/DRUG")]
    report = teach(nlp, docs, component=paper, encoder=tiny_encoder)
    assert entities(nlp(SENTENCE)) == [("took aspirin", "DOSING")]
    assert any("overlaps a longer one" in problem.cause for problem in report.problems)


def test_a_lower_threshold_finds_more_and_a_higher_one_fewer(learn):
    nlp = learn(lesson(spacy.vocab.Vocab(), "NORTH", count=5, picked=True))
    (default,), sets = spacy_crup.list_labels(nlp), []
    for threshold in (0.95, default.threshold, 0.02):
        spacy_crup.set_threshold(nlp, "NORTH", threshold)
        mentions = found(nlp)[0]
        assert all(score >= threshold for own in mentions for score in own.values())
        sets.append({(row, one) for row, own in enumerate(mentions) for one in own})
    assert sets[0] < sets[1] < sets[2]


def test_a_label_started_afresh_beside_others_is_as_if_first_taught_right(learn):
    vocab = spacy.vocab.Vocab()
    person, drug = lesson(vocab, "PER"), lesson(vocab, "DRUG")
    nlp = learn([marked(vocab, "Alice/DRUG flew to Oslo/DRUG .")], person, drug[:2])
    mentions, flat = found(learn(drug, nlp=nlp, afresh=True))
    expected, expected_flat = found(learn(person, drug))
    assert flat == expected_flat
    assert mentions == [pytest.approx(own, abs=1e-5) for own in expected]


def test_a_merged_label_goes_on_learning_each_of_its_kinds(learn):
    nlp = learn(*(lesson(spacy.vocab.Vocab(), label, count=30) for label in ("PER", "DRUG")))
    spacy_crup.merge_labels(nlp, ["PER", "DRUG"], into="NAME")
    learn([marked(nlp.vocab, "we gave Chen/NAME some insulin/NAME today/NAME .")], nlp=nlp)
    doc = nlp("we gave Alice some codeine today .")
    assert [span.text for span in doc.spans["crup_entities"]] == ["Alice", "codeine", "today"]


def test_the_examples_decide_how_sure_a_label_must_be_to_replace_an_entity(learn):
    nlp = spacy.blank("xx")
    patterns = {"TOWN": ["Paris", "Oslo", "Kyoto"], "WORD": ["to", "in", "."]}
    ruler = nlp.add_pipe("entity_ruler")
    ruler.add_patterns([{"label": k, "pattern": one} for k in patterns for one in patterns[k]])
    learn(
        lesson(nlp.vocab, "NORTH", count=40),
        nlp=nlp,
        settings={"overwrite_labels": ["TOWN", "WORD", "NEW"]},
    )
    nlp.remove_pipe("entity_ruler")
    ner = nlp.get_pipe("linear_ner")
    ner.from_bytes(ner.to_bytes())

    def wins(label, confidence):
        doc = nlp.make_doc("in Oslo")
        doc.ents = [Span(doc, 0, 2, label)]
        ner.set_annotations([doc], [[Found(doc[1].idx, doc[1].idx + len(doc[1]), 0, confidence)]])
        assert mentions_of(doc) == {Entity(3, 7, "NORTH"): confidence}
        replaced = [(span.text, span.label_) for span in doc.spans["crup_replaced"]]
        is_won = doc.ents[0].label_ == "NORTH"
        assert replaced == [("in Oslo", label)] * is_won
        return is_won

    table = [[wins(label, one) for one in (0.45, 0.55, 0.8)] for label in ("TOWN", "NEW", "WORD")]
    assert table == [[True, True, True], [False, True, True], [False, False, True]]


def test_a_second_spelling_of_a_label_is_refused(trained, component):
    with pytest.raises(spacy_crup.CrupError, match=r"has learned PER.*Spell it PER"):
        trained.get_pipe(component).add_label("per")
    assert trained.get_pipe(component).labels == ("PER", "LOC")
