"""A chosen threshold gives the scores that were promised."""

import random
from dataclasses import replace

import pytest
import spacy

import spacy_crup
from spacy_crup import CrupError, choose_threshold, evaluate
from spacy_crup.scoring import Counts
from spacy_crup.workflow import thresholds
from tests.support.tiny import MENTIONS, write_columns
from tests.support.training import marked


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    """Words in no order, so that the models are unsure, and some marks that none can predict."""
    generator = random.Random(0)
    words = [
        f"{name.replace(' ', '_')}/{label}" for label in ("PER", "LOC") for name in MENTIONS[label]
    ]
    words += ["Remo", "San", "Novak", "Zed/LOC", "Ulm/LOC", "in", "to", "shop", "today", "the"] * 2
    vocab = spacy.vocab.Vocab()
    docs = [marked(vocab, " ".join(generator.sample(words, 6))) for _ in range(30)]
    return write_columns(tmp_path_factory.mktemp("dev") / "dev.txt", docs)


@pytest.fixture
def linear(trained_folders):
    return spacy.load(trained_folders["linear_ner"])


def at(nlp, dev, threshold):
    spacy_crup.set_threshold(nlp, "LOC", threshold)
    return evaluate(nlp, dev).per_label["LOC"]


def test_the_choice_is_measured_and_no_other_threshold_beats_it(trained, component, dev):
    spacy_crup.set_threshold(trained, "LOC", 0.999)
    choice = choose_threshold(trained, "LOC", dev)
    assert trained.get_pipe(component).thresholds == {"LOC": 0.999}
    assert choice.before.per_label == evaluate(trained, dev).per_label
    assert choice.threshold < choice.previous
    assert at(trained, dev, choice.threshold) == choice.after.per_label["LOC"]
    others = (at(trained, dev, threshold).f1 for threshold in (0.05, 0.4, 0.7, 0.9))
    assert choice.after.per_label["LOC"].f1 >= max(others)


def test_the_curve_is_what_the_thresholds_give(linear, dev):
    curve, _ = evaluate(linear, dev, curves=True).curves
    assert len({curve.estimates[0.05], curve.counts, curve.estimates[0.9]}) == 3
    for threshold in (0.05, 0.9):
        assert curve.estimates[threshold] == at(linear, dev, threshold)


@pytest.mark.parametrize(
    ("score", "other", "known"), [("precision", "recall", 0.9), ("recall", "precision", 0.05)]
)
def test_a_target_is_met_at_the_least_cost(linear, dev, score, other, known):
    reached = at(linear, dev, known)
    at(linear, dev, 0.4)
    choice = choose_threshold(linear, "LOC", dev, **{score: getattr(reached, score)})
    counts = at(linear, dev, choice.threshold)
    assert getattr(counts, score) >= getattr(reached, score)
    assert getattr(counts, other) >= getattr(reached, other)


def test_a_wrong_estimate_is_not_believed(linear, dev, monkeypatch):
    right, curve_of = choose_threshold(linear, "LOC", dev), thresholds.curve_of

    def flattering(*arguments):
        curve = curve_of(*arguments)
        return replace(curve, estimates={**curve.estimates, 0.999: Counts(curve.counts.support)})

    monkeypatch.setattr(thresholds, "curve_of", flattering)
    assert choose_threshold(linear, "LOC", dev).after == right.after


def test_the_saved_pipeline_has_the_printed_scores(cli, trained_folders, dev, tmp_path):
    command = ("labels", "threshold", trained_folders["linear_ner"], "LOC", "--dev", dev)
    status, out, _ = cli(*command, "--precision", 95, "-o", tmp_path / "new")
    printed = next(line.split()[2:] for line in out.splitlines() if line.startswith("Chosen"))
    lines = cli("evaluate", tmp_path / "new", dev)[1].splitlines()
    assert (status, printed) == (0, next(one.split()[1:4] for one in lines if one[:4] == "LOC "))
    assert float(printed[0]) >= 95
    _, same, note = cli(*command, "--precision", 0.95)
    assert same == out
    assert "Nothing was saved" in note


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("LOC", "either a confidence, or --dev"),
        ("LOC 0.5 --dev DEV", "either a confidence, or --dev"),
        ("LOC 0.5 --recall 50", "choose by --dev"),
        ("LOC 0.5", "Give --output"),
        ("LOC --dev DEV --recall 50 --precision 50", "only one of them"),
        (
            "LOC --dev DEV --recall 100",
            "No threshold gives recall 100 to LOC on this data. The nearest",
        ),
    ],
)
def test_what_cannot_be_chosen_is_refused(cli, trained_folders, dev, arguments, message):
    words = (dev if word == "DEV" else word for word in arguments.split())
    status, _, error = cli("labels", "threshold", trained_folders["linear_ner"], *words)
    assert status == 1
    assert message in error


def test_data_that_cannot_tell_is_refused(linear):
    with pytest.raises(CrupError, match="no mention of LOC"):
        choose_threshold(linear, "LOC", [marked(linear.vocab, "Alice/PER left")])
    positives = spacy.tokens.Doc(linear.vocab, words=["in", "Oslo"], ents=[None, "B-LOC"])
    with pytest.raises(CrupError, match="marks no word as outside"):
        choose_threshold(linear, "LOC", [positives])
