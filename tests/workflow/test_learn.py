"""What `learn` teaches, by its kind of base and data."""

import random

import pytest
import spacy
from spacy.training import Example

import spacy_crup
from spacy_crup import CrupError
from tests.support.reports import rows_of
from tests.support.tiny import (
    COMPONENTS,
    MENTIONS,
    blank_with,
    entities,
    toy_docs,
    toy_examples,
    write_columns,
)
from tests.support.training import (
    SENTENCE,
    TOKEN,
    learned,
    marked,
    predictions,
    teach,
    toy_texts,
    worst_f1,
)


def test_a_saved_pipeline_learns_another_label_on_defaults_and_keeps_the_old(trained, component):
    docs = toy_docs(trained.vocab, 30, ["DRUG"], seed=5)
    report = spacy_crup.learn(trained, docs, dev=toy_docs(trained.vocab, 30, ["DRUG"], seed=6))
    assert worst_f1(trained, "PER LOC DRUG") > 0.9
    assert (report.component, report.texts) == (component, 30)
    assert report.mentions == {"DRUG": sum(len(doc.ents) for doc in docs)}
    assert report.comparison.new_labels["DRUG"].scores.f1 > 0.9
    assert set(rows_of(report.comparison)) == {"PER", "LOC"}
    assert report.comparison.largest_loss < 5


def test_measuring_on_held_out_examples_leaves_no_trace_in_the_model(trained_folder, component):
    plain, measured = spacy.load(trained_folder), spacy.load(trained_folder)
    assert teach(plain, "DRUG", schedule=TOKEN).comparison is None
    comparison = teach(measured, "DRUG", schedule=TOKEN, measure=True).comparison
    assert ("cross-validation" in comparison.scored_on) == (component == "linear_ner")
    assert comparison.new_labels["DRUG"].scores.support > 0
    assert learned(measured.get_pipe(component)) == learned(plain.get_pipe(component))


def test_more_examples_extend_a_known_label(trained, component):
    assert ("shop", "LOC") not in entities(trained("we gave Alice the shop ."))
    texts = [f"we gave {who.replace(' ', '_')} the shop/LOC ." for who in MENTIONS["PER"]]
    docs = [marked(trained.vocab, text) for text in texts]
    docs += [doc for doc in toy_docs(trained.vocab, 20, ["LOC"]) if "shop" not in doc.text]
    teach(trained, docs, schedule={"epochs": 20, "batch_texts": 10, "learn_rate": 0.005})
    assert entities(trained("we gave Alice the shop .")) == [("Alice", "PER"), ("shop", "LOC")]
    assert trained.get_pipe(component).labels == ("PER", "LOC")


def test_a_new_label_is_carved_out_of_an_old_one(trained):
    def as_city(doc):
        cities = [e for e in doc.ents if e.text != "Peru"]
        doc.set_ents([spacy.tokens.Span(doc, e.start, e.end, "CITY") for e in cities])
        return doc

    teach(trained, list(map(as_city, toy_docs(trained.vocab, 90, ["LOC"], seed=3))))
    assert entities(trained("Peru is far from Oslo , said Alice .")) == [
        ("Peru", "LOC"),
        ("Oslo", "CITY"),
        ("Alice", "PER"),
    ]


def test_files_with_different_labels_say_nothing_of_each_other_s(component, tiny_encoder, tmp_path):
    nlp = spacy.blank("xx")
    paths = [
        write_columns(tmp_path / label, toy_docs(nlp.vocab, 40, [label], seed))
        for seed, label in enumerate(["PER", "LOC"])
    ]
    teach(nlp, paths, component=component, encoder=tiny_encoder)
    assert worst_f1(nlp, "PER LOC") > 0.85


def test_labels_limit_what_is_taught_and_raw_text_is_split_for_the_report(trained, tmp_path):
    raw = tmp_path / "raw.txt"
    raw.write_text("\n".join(toy_texts(40)))
    docs = toy_docs(trained.vocab, 50, ["PER", "DRUG"])
    report = teach(trained, docs, labels=["DRUG"], text=raw, dev=docs[:5], measure=True)
    assert list(report.mentions) == ["DRUG"]
    assert 5 < report.comparison.texts <= 25
    assert worst_f1(trained, "PER LOC DRUG") > 0.85


def test_one_long_document_is_enough_to_learn_from(component, tiny_encoder):
    nlp = spacy.blank("xx")
    doc = spacy.tokens.Doc.from_docs(toy_docs(nlp.vocab, 50, ["PER"]))
    schedule = {"epochs": 8, "batch_texts": 1, "learn_rate": 0.005}
    teach(nlp, [doc], component=component, encoder=tiny_encoder, schedule=schedule)
    assert worst_f1(nlp, "PER") > 0.85


def test_a_component_that_was_only_just_added_learns(component, tiny_encoder):
    nlp = blank_with(component, tiny_encoder)
    report = teach(nlp, "PER", schedule=TOKEN, measure=True)
    assert (nlp.pipe_labels, report.comparison.retention) == ({component: ["PER"]}, ())


@pytest.fixture(scope="module")
def stock_folder(tmp_path_factory):
    """Like a stock pipeline: a statistical `ner` that takes aspirin for a person, and a ruler."""
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("xx")
    nlp.add_pipe("sentencizer")
    small = {"width": 16, "depth": 1, "embed_size": 200, "maxout_pieces": 2}
    nlp.add_pipe("ner", config={"model": {"hidden_width": 16, "tok2vec": small}})
    examples = toy_examples(nlp, 60, ["PER", "LOC"])
    for doc in (example.reference for example in examples):
        doc.ents += tuple(
            doc.char_span(t.idx, t.idx + 7, "PER") for t in doc if t.text == "aspirin"
        )
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for _ in range(40):
        nlp.update(random.sample(examples, 10), sgd=optimizer)
    nlp.add_pipe("entity_ruler", before="ner").add_patterns(
        [{"label": "PER", "pattern": "codeine"}]
    )
    folder = tmp_path_factory.mktemp("stock")
    nlp.to_disk(folder)
    return folder


def test_a_stock_pipeline_keeps_all_but_the_guesses_that_the_new_label_takes(
    stock_folder, component, tiny_encoder
):
    old, nlp = spacy_crup.load(stock_folder), spacy_crup.load(stock_folder)
    assert ("aspirin", "PER") in entities(old(SENTENCE))
    report = teach(nlp, "DRUG", component=component, encoder=tiny_encoder, measure=True)
    assert nlp.pipe_names == [*old.pipe_names, component]
    assert nlp.get_pipe("ner").model.to_bytes() == old.get_pipe("ner").model.to_bytes()
    assert ("aspirin", "DRUG") in entities(nlp(SENTENCE))
    assert ("codeine", "PER") in entities(nlp("we gave Alice some codeine today ."))
    for text in toy_texts(30):
        kept = [entity for entity in entities(nlp(text)) if entity[1] != "DRUG"]
        assert kept == [entity for entity in entities(old(text)) if entity[0] != "aspirin"]
    assert rows_of(report.comparison)["PER"].explained > 0


def test_the_other_component_joins_when_it_is_asked_for(trained, component, tiny_encoder):
    other = COMPONENTS[COMPONENTS.index(component) - 1]
    teach(trained, "DRUG", component=other, encoder=tiny_encoder, schedule=TOKEN)
    assert trained.pipe_labels == {component: ["PER", "LOC"], other: ["DRUG"]}


@pytest.mark.parametrize(("caution", "found"), [(0, ["aspirin", "Oslo"]), (2.5, ["Oslo"])])
def test_caution_drops_the_doubtful_mentions_of_a_new_label(paper, tiny_encoder, caution, found):
    nlp = blank_with(paper, tiny_encoder, lang="xx")
    # Odds of 3 to 1 are 1.1 nats.
    texts = ["took aspirin/NAME in Oslo/NAME"] * 3 + ["took aspirin in Oslo/NAME"]
    schedule = {"epochs": 80, "learn_rate": 0.01, "mention_weight": 1, "caution": caution}
    teach(nlp, [marked(nlp.vocab, text) for text in texts * 8], schedule=schedule)
    assert [entity.text for entity in nlp("took aspirin in Oslo").ents] == found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ["DOSE"]}, "no mention of DOSE"),
        ({"component": "ner"}, "no component 'ner'"),
        ({"encoder": "another/encoder"}, "cannot move to another/encoder"),
        ({"config": {"epochs": 1}}, r"or a \[learn\] section"),
        ({"config": {"learn": {"epoch": 1}}}, "no setting 'epoch'"),
        ({"config": {"learn": {"epochs": 0.5}}}, r"\[learn\]: The setting epochs is 0.5"),
        ({"config": {"learn": {"learn_rate": float("nan")}}}, "learn_rate is nan"),
        ({"config": {"learn": {"caution": -1}}}, "caution is -1.* or equal to 0"),
        ({"data": []}, "data is empty"),
        ({"data": [("text", {})]}, "found a tuple"),
    ],
)
def test_bad_arguments_are_refused(shared, component, options, message):
    options = {"component": component} | options
    with pytest.raises(CrupError, match=message):
        spacy_crup.learn(shared, **{"data": toy_docs(shared.vocab, 5, ["PER"])} | options)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"colour": 1}, "bad settings"), ({"overwrite_threshold": -1.0}, "threshold is -1.0")],
)
def test_bad_settings_leave_the_trained_component_in_place(trained, component, settings, message):
    before, config = predictions(trained), trained.config.to_str()
    with pytest.raises(CrupError, match=message):
        teach(trained, "DRUG", component=component, settings=settings)
    assert (predictions(trained), trained.config.to_str()) == (before, config)


def test_data_that_annotates_nothing_is_refused(shared):
    with pytest.raises(CrupError, match="no entities"):
        teach(shared, toy_docs(shared.vocab, 5, []))
    # spaCy reads only BILUO here, and turns these tags into O.
    tags = ["B-PER", "I-PER", "O", "O", "O", "B-LOC", "O"]
    iob = Example.from_dict(shared.make_doc(SENTENCE), {"entities": tags})
    with pytest.raises(CrupError, match="no entities"):
        teach(shared, [iob])
    for text in ("", SENTENCE):
        with pytest.raises(CrupError, match="No word of the data is annotated"):
            teach(shared, [Example.from_dict(shared.make_doc(text), {})], labels=["PER"])
