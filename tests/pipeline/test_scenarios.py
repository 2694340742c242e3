"""Supervised, class-incremental and online learning through `nlp.update`."""

import pickle
from statistics import median

import pytest
import spacy
import torch
from spacy.training import Example
from thinc.api import Adam

from spacy_crup import CrupError
from tests.support.tiny import blank_with, entities, toy_examples
from tests.support.training import SENTENCE, marked, predictions, roughly, update, worst_f1

FAST = 0.004
pytestmark = pytest.mark.usefixtures("brief_ordinary_text")


def weights(ner):
    return {name: tensor.clone() for name, tensor in ner.model.trained_state().items()}


def changed(before, after):
    return [name for name in before if not before[name].equal(after[name])]


def test_the_plain_route_learns_with_the_optimizer_that_spacy_returns(component, tiny_encoder):
    nlp = blank_with(component, tiny_encoder)
    optimizer = nlp.initialize(lambda: toy_examples(nlp, 20, ["PER", "LOC"]))
    ner = nlp.get_pipe(component)
    assert ner.labels == ("LOC", "PER")
    assert entities(nlp(SENTENCE)) == []
    # The linear method solves for each batch, so it needs few.
    batches = 10 if component == "linear_ner" else 40
    assert update(nlp, "PER LOC", optimizer, texts=8 * batches)[component] > 0
    assert worst_f1(nlp, "PER LOC") > 0.85

    before = predictions(nlp)
    assert [ner.add_label("DRUG"), ner.add_label("DRUG"), ner.add_label("PER")] == [1, 0, 0]
    assert ner.annotated_labels == ("DRUG",)
    assert predictions(nlp) == roughly(before)

    update(nlp, "DRUG", optimizer, texts=14 * batches, seed=1)
    assert worst_f1(nlp, "PER LOC DRUG") > 0.8


def test_a_stream_of_single_texts_brings_labels_and_survives_a_restart(
    component, tiny_encoder, tmp_path
):
    nlp = blank_with(component, tiny_encoder)
    nlp.initialize()
    optimizer = Adam(FAST)
    update(nlp, "PER", optimizer, texts=50, batch_size=1)
    update(nlp, "PER LOC", optimizer, texts=20, batch_size=1, seed=1)
    nlp.to_disk(tmp_path)

    resumed = spacy.load(tmp_path)
    assert predictions(resumed) == predictions(nlp)
    assert set(resumed.get_pipe(component).annotated_labels) == {"PER", "LOC"}
    update(resumed, "PER LOC", resumed.resume_training(), texts=40, batch_size=1, seed=2)
    assert worst_f1(resumed, "PER LOC") > 0.75


def test_a_task_that_is_saved_half_way_goes_on_sparing_the_old_labels(trained, component):
    ner = trained.get_pipe(component)
    ner.add_label("DRUG")
    update(trained, "DRUG", Adam(FAST), texts=40)
    ner.from_bytes(ner.to_bytes())
    assert ner.annotated_labels == ("DRUG",)
    update(trained, "DRUG", Adam(FAST), texts=160, seed=1)
    assert worst_f1(trained, "PER LOC DRUG") > 0.8


def test_a_label_whose_examples_come_only_during_a_later_task_is_learned(trained, component):
    ner = trained.get_pipe(component)
    ner.add_label("DRUG")
    ner.begin_task(["LOC"])
    optimizer = Adam(FAST)
    update(trained, "LOC", optimizer, texts=8)
    update(trained, "DRUG", optimizer, texts=200)
    assert ner.annotated_labels == ("DRUG",)
    assert worst_f1(trained, "PER LOC DRUG") > 0.8


def test_gradients_accumulate_until_the_step(trained_paper, paper):
    ner = trained_paper.get_pipe(paper)
    update(trained_paper, "PER", False, texts=8)
    before = weights(ner)
    update(trained_paper, "PER", False, texts=16, seed=1)
    assert changed(before, weights(ner)) == []
    ner.finish_update(Adam(FAST))
    after = weights(ner)
    assert changed(before, after)
    ner.finish_update(Adam(FAST))
    assert changed(after, weights(ner)) == []


def test_a_protected_block_does_not_move_on_the_optimizer_s_momentum(trained_folders):
    nlp, optimizer = spacy.load(trained_folders["fscil_crf_ner"]), Adam(FAST)
    ner = nlp.get_pipe("fscil_crf_ner")
    update(nlp, "PER", optimizer, texts=16)
    before = {name: tensor for name, tensor in weights(ner).items() if ".blocks." in name}
    update(nlp, "DRUG", optimizer, texts=16)
    assert before
    assert changed(before, weights(ner)) == []


def test_a_pipeline_can_be_sent_to_another_process_in_mid_task(trained):
    update(trained, "DRUG", Adam(FAST), texts=8)
    assert predictions(pickle.loads(pickle.dumps(trained))) == predictions(trained)


def test_drift_is_measured_without_dropout(trained_folders):
    nlp = spacy.load(trained_folders["crup_ner"], config={"components.crup_ner.replay_share": 0})
    prototypes = nlp.get_pipe("crup_ner").head.prototypes
    absent = prototypes.vectors[3:].clone()
    batch = [Example(doc, doc) for doc in [marked(nlp.vocab, "we gave Alice/PER some")]]
    nlp.update(batch, sgd=Adam(0.0))
    assert prototypes.vectors[3:].equal(absent)
    nlp.update(batch, sgd=Adam(FAST))
    assert not prototypes.vectors[3:].equal(absent)


def test_batches_without_words_change_nothing(trained, component):
    ner = trained.get_pipe(component)
    optimizer = Adam(FAST)
    update(trained, "PER", optimizer, texts=8)
    before = weights(ner)
    blank = [Example.from_dict(trained.make_doc(text), {"entities": []}) for text in ("", " \n")]
    assert trained.update(blank, sgd=optimizer) == {component: 0}
    assert ner.update([], sgd=optimizer) == {component: 0}
    assert changed(before, weights(ner)) == []


def test_initialize_keeps_what_was_learned_and_an_excluded_component_rests(trained, component):
    before = predictions(trained)
    examples = toy_examples(trained, 10, ["DRUG"])
    optimizer = trained.initialize(lambda: examples)
    trained.update(examples, sgd=optimizer, exclude=[component])
    assert trained.get_pipe(component).labels == ("PER", "LOC", "DRUG")
    assert predictions(trained) == roughly(before)


def test_rehearsal_on_raw_text_joins_the_next_step(trained_paper, paper):
    ner = trained_paper.get_pipe(paper)
    raw = [Example.from_dict(trained_paper.make_doc(SENTENCE), {})]
    assert trained_paper.rehearse(raw) == {paper: 0}
    optimizer = Adam(FAST)
    update(trained_paper, "DRUG", optimizer, texts=40)
    before = weights(ner)
    assert trained_paper.rehearse(raw, sgd=optimizer)[paper] > 0
    ner.finish_update(optimizer)
    assert changed(before, weights(ner))


def test_a_loss_that_is_not_finite_stops_training_and_leaves_no_trace(
    trained_paper, paper, monkeypatch
):
    ner = trained_paper.get_pipe(paper)
    optimizer = Adam(FAST)
    update(trained_paper, "PER", optimizer, texts=8)
    before, loss = weights(ner), ner._loss
    monkeypatch.setattr(ner, "_loss", lambda golds: loss(golds) * torch.nan)
    with pytest.raises(CrupError, match="loss is not finite"):
        update(trained_paper, "PER", optimizer, texts=8)
    ner.finish_update(optimizer)
    assert changed(before, weights(ner)) == []


@pytest.mark.parametrize("label", ["", " ", "O", 3])
def test_a_label_needs_a_name(shared, component, label):
    with pytest.raises(CrupError, match="cannot be a label"):
        shared.get_pipe(component).add_label(label)


def test_a_component_that_has_learned_nothing_finds_nothing(component, tiny_encoder):
    nlp = blank_with(component, tiny_encoder)
    nlp.get_pipe(component).add_label("PER")
    assert entities(nlp(SENTENCE)) == []


def test_each_paper_s_update_is_a_step_of_the_optimizer_on_a_real_loss(trained_paper, paper):
    ner, optimizer = trained_paper.get_pipe(paper), Adam(FAST)
    texts = ["yesterday/WHEN Chen flew to Oslo .", "we gave Alice some insulin today/WHEN ."]
    batch = [Example(doc, doc) for doc in (marked(trained_paper.vocab, text) for text in texts)]
    resting = [trained_paper.update(batch, sgd=Adam(0.0))[paper] for _ in range(10)]
    moving = [trained_paper.update(batch, sgd=optimizer)[paper] for _ in range(30)]
    assert 0 < median(moving[-10:]) < 0.7 * median(resting)
    assert ner.task.teacher is not None
    assert paper == "crup_ner" or ner.task.synthetic
