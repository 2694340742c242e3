"""`learn`, `nlp.update` and `spacy train` build the same model, and spare a stock pipeline."""

from pathlib import Path

import pytest
import spacy
import torch
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.util import minibatch

import spacy_crup
from spacy_crup import CrupError
from tests.support.tiny import entities, prior_of, toy_examples
from tests.support.training import ALL_ENTITIES, SENTENCE, marked, predictions, worst_f1

ADD_LABEL = Path(__file__).parents[2] / "configs" / "add_label.cfg"


@pytest.fixture(params=["stock", "blank"])
def base(request, stock):
    return stock if request.param == "stock" else "blank:en"


@pytest.fixture
def added(component, tiny_encoder):
    def add(base):
        nlp = spacy_crup.load(base)
        config = {"model": {"encoder": {"name": tiny_encoder}}, **prior_of(tiny_encoder)}
        return nlp, nlp.add_pipe(component, config=config)

    return add


def loop(nlp, name, examples, epochs):
    with nlp.select_pipes(enable=[name]):
        optimizer = nlp.resume_training()
        for batch in minibatch(examples * epochs, 8):
            nlp.update(batch, sgd=optimizer)


def stock_bytes(nlp):
    return [pipe.to_bytes(exclude=["vocab"]) for name, pipe in nlp.components if name == "ner"]


def test_the_manual_s_loop_learns_a_label_and_changes_nothing_else(added, base, component):
    nlp, ner = added(base)
    before, weights = predictions(spacy_crup.load(base)), stock_bytes(nlp)
    ner.add_label("DRUG")
    assert predictions(nlp) == before
    loop(nlp, component, toy_examples(nlp, 40, ["DRUG"]), epochs=3)
    assert worst_f1(nlp, "DRUG") > 0.9
    assert stock_bytes(nlp) == weights
    assert base != "blank:en" or entities(nlp(SENTENCE)) == [("aspirin", "DRUG")]
    assert base == "blank:en" or entities(nlp(SENTENCE)) == ALL_ENTITIES


@pytest.mark.usefixtures("brief_ordinary_text")
def test_a_new_label_takes_a_stock_guess_without_any_setting(added, stock, component):
    nlp, ner = added(stock)
    examples = toy_examples(nlp, 40, ["LOC"])
    for doc in (example.reference for example in examples):
        doc.ents = [doc.char_span(one.start_char, one.end_char, "CITY") for one in doc.ents]
    ner.add_label("CITY")
    loop(nlp, component, examples, epochs=5)
    assert entities(nlp(SENTENCE)) == [("Dara Okafor", "PER"), ("Oslo", "CITY")]


def test_a_loop_without_select_pipes_stops_before_it_changes_anything(added, stock, component):
    nlp, ner = added(stock)
    ner.add_label("DRUG")
    weights, batch = stock_bytes(nlp), toy_examples(nlp, 8, ["DRUG"])
    with pytest.raises(CrupError, match=rf'select_pipes\(enable=\["{component}"\]\)'):
        nlp.update(batch, sgd=nlp.resume_training())
    assert stock_bytes(nlp) == weights
    assert nlp.update(batch, exclude=["ner"])[component] > 0
    assert stock_bytes(nlp) == weights


def test_initialize_does_not_reset_a_loaded_pipeline(added, stock, component):
    nlp, _ = added(stock)
    weights, batch = stock_bytes(nlp), toy_examples(nlp, 8, ["DRUG"])
    with pytest.raises(CrupError, match=r"would reset 'ner'.*resume_training"):
        nlp.initialize(lambda: batch)
    with nlp.select_pipes(enable=[component]):
        nlp.initialize(lambda: batch)
    assert stock_bytes(nlp) == weights


@pytest.mark.usefixtures("brief_ordinary_text")
def test_data_that_has_the_stock_labels_may_train_both(added, stock, component):
    nlp, _ = added(stock)
    assert set(nlp.update(toy_examples(nlp, 20, ["PER", "LOC", "DRUG"]))) == {"ner", component}


def test_the_loop_corrects_a_stock_label_while_its_recognizer_is_disabled(stock, tiny_encoder):
    nlp, text = spacy.load(stock), "the shop in Peru sells codeine ."
    ner = nlp.add_pipe("linear_ner", config={"model": {"encoder": {"name": tiny_encoder}}})
    assert entities(nlp(text)) == [("Peru", "LOC")]
    ner.begin_task(["LOC"])
    doc = marked(nlp.vocab, text)
    loop(nlp, "linear_ner", [spacy.training.Example(doc.copy(), doc)], epochs=1)
    assert entities(nlp(text)) == []


@pytest.mark.usefixtures("brief_ordinary_text")
def test_all_three_entries_end_at_the_same_scores(added, stock, component, tmp_path):
    learned, _ = added(stock)
    examples = toy_examples(learned, 40, ["DRUG"])
    assert spacy_crup.learn(learned, examples, measure=False).component == component

    updated, ner = added(stock)
    ner.add_label("DRUG")
    loop(updated, component, toy_examples(updated, 40, ["DRUG"]), epochs=12)

    added(stock)[0].to_disk(tmp_path / "base")
    DocBin(docs=[example.reference for example in examples]).to_disk(data := tmp_path / "a.spacy")
    paths = {"base": tmp_path / "base", "train": data, "dev": data}
    overrides = {f"paths.{key}": str(path) for key, path in paths.items()}
    train(ADD_LABEL, tmp_path / "out", overrides=overrides | {"training.max_steps": 50})
    trained = spacy.load(tmp_path / "out" / "model-last")

    def confidences(nlp):
        return torch.tensor([one[3] or 0.0 for found in predictions(nlp) for one in found])

    # The solver stops a little short of the optimum, and gradient steps jitter around it.
    tolerance = 0.01 if component == "linear_ner" else 0.1
    for nlp in (updated, trained):
        assert nlp.pipe_names == learned.pipe_names
        assert stock_bytes(nlp) == stock_bytes(spacy_crup.load(stock))
        assert list(map(entities, nlp.pipe([SENTENCE]))) == [entities(learned(SENTENCE))]
        torch.testing.assert_close(confidences(nlp), confidences(learned), atol=tolerance, rtol=0)
