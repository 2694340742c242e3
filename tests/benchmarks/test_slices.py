import pytest
import torch

from benchmarks.dataset import count_mentions
from benchmarks.methods import make_method, teach
from benchmarks.ours import Ours
from benchmarks.protocols.online import run_online
from benchmarks.protocols.slices import run_slices
from spacy_crup import CrupError

LABELS = ["PER", "LOC", "DRUG"]


def last_step(result):
    return result["runs"][0]["steps"][-1]


def interrupt_in_step_three(line):
    if line.startswith("Step 3"):
        raise KeyboardInterrupt


@pytest.fixture
def seen(monkeypatch):
    """What our method would be taught, in place of any teaching."""
    calls = []

    def record(self, docs, labels):
        calls.append((len(docs), list(labels), set(count_mentions(docs))))
        return {}

    def predict(self, docs):
        calls.append("test")
        return [[] for _ in docs]

    monkeypatch.setattr(Ours, "learn", record)
    monkeypatch.setattr(Ours, "update", record)
    monkeypatch.setattr(Ours, "predict", predict)
    return calls


def test_each_task_sees_one_type_and_joint_training_all(experiment, seen):
    run_slices(experiment(limit=30), LABELS, evaluate_every=2)
    first, second, third = ((30, [label], {label}) for label in LABELS)
    assert seen == [first, second, "test", third, "test"]
    seen.clear()
    run_slices(experiment(limit=30), LABELS, method="joint", evaluate_at=[2])
    assert seen[::2] == [(60, ["LOC", "PER"], {"LOC", "PER"}), (90, sorted(LABELS), set(LABELS))]


def test_a_stream_is_tested_and_then_trained_on(experiment, seen):
    run_online(experiment(), LABELS, unmask_every=2)
    assert seen[::2] == ["test"] * 4
    assert [shown for _, _, shown in seen[1::2]] == [{"PER"}] * 2 + [{"PER", "LOC"}] * 2


@pytest.mark.parametrize("method", ["ours", "ewc", "gdumb"])
def test_an_interrupted_run_resumes_to_the_same_result(experiment, method):
    short, lines = "learn.epochs=5", []
    whole = run_slices(experiment(short), LABELS, method=method)
    with pytest.raises(KeyboardInterrupt):
        run_slices(experiment(short, log=interrupt_in_step_three), LABELS, method=method)
    resumed = run_slices(setup := experiment(short, log=lines.append), LABELS, method=method)
    assert [line[:6] for line in lines] == ["Step 3"]
    assert last_step(resumed)["per_label"] == last_step(whole)["per_label"]
    assert not any(setup.work.iterdir())


def test_fine_tuning_forgets(experiment):
    step = last_step(run_slices(experiment(), LABELS, method="fine-tuning"))
    assert step["forgetting"] > 0.7
    assert step["per_label"]["DRUG"] > 0.7


@pytest.mark.parametrize("method", ["extend-ner", "add-ner", "pseudo-rehearsal", "gdumb"])
def test_the_continual_baselines_remember(experiment, method):
    step = last_step(run_slices(experiment(), LABELS, method=method))
    assert min(step["per_label"].values()) > 0.6


def test_ewc_holds_weights_back_by_its_strength(experiment):
    def movement(strength):
        setup = experiment(f"baseline.strength={strength}", "learn.epochs=5")
        method, docs = make_method("ewc", setup), setup.training_docs()[:40]
        teach(method, docs, ["PER"])
        before = method.network.context.word.weight.detach().clone()
        teach(method, docs, ["LOC"])
        return torch.dist(before, method.network.context.word.weight).item()

    assert movement(1e7) < movement(0) / 2


def test_gdumb_keeps_its_memory_bounded_and_balanced(experiment):
    setup = experiment("baseline.memory=12", "learn.epochs=1")
    method = make_method("gdumb", setup)
    for label in LABELS:
        teach(method, setup.training_docs(), [label])
    assert [len(kept) for kept in method.memory.values()] == [3, 3, 3, 3]


def test_baselines_train_the_encoder_if_asked_to(experiment):
    setup = experiment("model.encoder.trained_depth=1", "learn.epochs=1")
    method = make_method("extend-ner", setup)
    before = {name: w.detach().clone() for name, w in method.weights().items() if "encoder" in name}
    teach(method, setup.training_docs(), ["PER"])
    assert any(not torch.equal(method.weights()[name], old) for name, old in before.items())


@pytest.mark.parametrize("method", ["ours", "fine-tuning", "ewc", "gdumb"])
def test_methods_learn_from_a_stream(experiment, method):
    setup = experiment()
    setup.dataset.part("train").extend(setup.dataset.part("train") * 3)
    first, second = run_online(setup, LABELS, method=method, unmask_every=2)["runs"][0]["steps"]
    assert (first["step"], second["step"]) == (10, 15)
    assert second["f1"] > first["f1"]


@pytest.mark.parametrize(
    ("method", "change", "message"),
    [
        ("icarl", "learn.epochs=1", "no method 'icarl'"),
        ("ewc", "baseline.lambda=1", "no setting 'lambda'.* hidden_width, strength"),
        ("gdumb", "baseline.memory=0", "memory is 0.* greater than 0"),
        ("ewc", "temperature=1.0", "no use for temperature"),
        ("ours", "baseline.memory=5", "no setting baseline.memory"),
    ],
)
def test_what_a_method_cannot_use_is_refused(experiment, method, change, message):
    with pytest.raises(CrupError, match=message):
        run_slices(experiment(change), LABELS, method=method)
