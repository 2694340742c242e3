"""Early stopping ends training, keeps the best epoch, and resumes to the same result."""

import pytest
import spacy

from spacy_crup.papers.training import checkpoints
from spacy_crup.papers.training.holding_out import hold_out
from spacy_crup.papers.training.stopping import EarlyStopping
from spacy_crup.pipeline.gold import read_gold
from tests.support.tiny import toy_examples
from tests.support.training import learned, teach, worst_f1

SCHEDULE = {"epochs": 40, "patience": 2, "batch_texts": 11, "learn_rate": 0.005, "decay": False}
EPOCH_STEPS = 4


def run(encoder, schedule=SCHEDULE, **options):
    nlp = spacy.blank("xx")
    options |= {"component": "crup_ner", "encoder": encoder}
    return nlp, teach(nlp, "PER", schedule=schedule, **options)


def weights(nlp):
    return learned(nlp.get_pipe("crup_ner"))[2]


def script(monkeypatch, *scores):
    remaining = iter(scores)
    monkeypatch.setattr(EarlyStopping, "_f1", lambda self: next(remaining))


def test_training_stops_once_the_label_is_learned(tiny_encoder):
    nlp, report = run(tiny_encoder)
    assert report.training_steps < 20 * EPOCH_STEPS
    assert worst_f1(nlp, "PER") > 0.8


def test_the_best_epoch_is_kept_and_a_label_not_yet_found_is_waited_for(tiny_encoder, monkeypatch):
    script(monkeypatch, 0, 0, 0, 0.5, 0.4, 0.8, 0.8, 0.7, 1.0)
    stopped, report = run(tiny_encoder)
    script(monkeypatch, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
    shorter, short = run(tiny_encoder, SCHEDULE | {"epochs": 6})
    assert report.training_steps / short.training_steps == 8 / 6
    assert weights(stopped) == weights(shorter)


def test_an_interrupted_run_resumes_to_the_same_weights(tiny_encoder, monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "_INTERVAL_SECONDS", 0)
    whole, report = run(tiny_encoder)

    def interrupt(stage, done, total):
        if stage == "Training" and done == report.training_steps - 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tiny_encoder, checkpoints=tmp_path, on_progress=interrupt)
    assert list(tmp_path.rglob("*.safetensors"))
    resumed, again = run(tiny_encoder, checkpoints=tmp_path)
    assert again.training_steps == report.training_steps
    assert weights(resumed) == weights(whole)


def test_held_out_texts_hold_mentions_and_have_no_copy_among_the_others():
    golds = list(map(read_gold, toy_examples(spacy.blank("xx"), 80, ["PER"])))
    held = hold_out(golds, 0.25, seed=0)
    texts = [{gold.text for i, gold in enumerate(golds) if (i in held) == side} for side in (0, 1)]
    assert texts[0].isdisjoint(texts[1])
    marked = {gold.text for gold in golds if gold.entities}
    assert len(texts[1] & marked) == round(len(marked) / 4)


def test_patience_warns_if_nothing_can_be_held_out(tiny_encoder):
    nlp, options = spacy.blank("xx"), {"component": "crup_ner", "encoder": tiny_encoder}
    with pytest.warns(UserWarning, match="patience has no effect"):
        teach(nlp, toy_examples(nlp, 3, ["PER"]), schedule=SCHEDULE | {"epochs": 1}, **options)
