"""What sets each of the papers' baselines apart."""

import pytest
import torch
from torch.nn.functional import normalize

from benchmarks.baselines.consolidation import MovingFisher, PathIntegral
from benchmarks.baselines.cope import proxy_losses
from benchmarks.baselines.dsdm import local_outlier_factors
from benchmarks.dataset import masked
from benchmarks.methods import FEW_SHOT_TAGGERS, make_method, teach
from benchmarks.protocols.few_shot import run_few_shot
from benchmarks.protocols.slices import run_slices
from spacy_crup import CrupError
from spacy_crup.scoring import score_entities


@pytest.fixture
def docs(experiment):
    torch.manual_seed(0)
    return experiment().training_docs()


@pytest.fixture
def knowing_per(experiment, docs):
    """Makes a method that has learned PER."""

    def make(name, *changes, few_shot=False):
        setup = experiment("learn.epochs=20", *changes)
        method = FEW_SHOT_TAGGERS[name](setup.recipe) if few_shot else make_method(name, setup)
        teach(method, docs[:40], ["PER"])
        return method

    return make


def f1s(method, docs):
    scores = score_entities(docs[80:], method.predict(docs[80:]), method.labels)
    return [counts.f1 for counts in scores.per_label.values()]


def without_per(docs):
    return [doc for doc in docs if all(entity.label_ != "PER" for entity in doc.ents)]


def test_only_the_review_saves_a_type_that_the_new_texts_lack(knowing_per, docs):
    def per_f1(samples):
        method = knowing_per(
            "l-and-r", f"baseline.samples={samples}", "baseline.generator_epochs=20"
        )
        teach(method, without_per(docs), ["LOC"])
        return f1s(method, docs)[0]

    assert per_f1(40) > per_f1(0) + 0.1


def test_a_stream_is_reviewed_when_a_type_comes(experiment, docs):
    method = make_method("l-and-r", experiment("learn.epochs=1", "baseline.samples=5"))
    generators = []
    for labels in (["PER"], ["PER"], ["PER", "LOC"], ["PER", "LOC", "DRUG"]):
        method.update(masked(docs[:16], labels), labels)
        generators.append(len(method.generators))
    assert generators == [0, 0, 1, 2]


def test_copes_prototypes_move_by_momentum_and_its_memory_keeps_old_types(knowing_per, docs):
    method = knowing_per("cope", "baseline.memory=30")
    teach(method, docs[40:80], ["LOC"])
    assert min(f1s(method, docs)) > 0.7
    assert len(method.stored) == 30
    before = method.network.prototypes
    word = normalize(torch.randn(1, before.shape[1]))
    method.network.evolve(word, torch.tensor([1]), momentum=0.75)
    assert torch.allclose(method.network.prototypes[1], normalize(3 * before[1] + word), atol=1e-6)
    assert torch.equal(method.network.prototypes[2:], before[2:])


def test_the_proxy_loss_attracts_to_a_words_own_tag_and_repels_from_the_others():
    vectors, prototypes = normalize(torch.randn(2, 4)), normalize(torch.randn(2, 4))
    allowed = torch.tensor([[True, False], [True, False]])
    loss = proxy_losses(vectors, allowed, prototypes, torch.tensor([1]), temperature=0.5)[0]
    own, other, peer = ((vectors[0] @ one / 0.5).exp() for one in (*prototypes, vectors[1]))
    attraction = ((own / (own + other)).log() + (peer / (peer + other)).log()) / 2
    assert torch.isclose(loss, -attraction - (1 - other / (own + other)).log(), rtol=1e-3)


def test_oddl_grows_for_a_new_type_and_not_for_more_of_an_old_one(knowing_per, docs):
    method = knowing_per("oddl", "baseline.memory=10", "baseline.threshold=0.5", "learn.epochs=40")
    assert teach(method, docs[40:80], ["PER"])["frozen_components"] == 1
    assert len(method.stored) == 10
    method.stored = []
    assert teach(method, docs[40:80], ["LOC"])["frozen_components"] == 2
    assert not method.stored
    assert min(f1s(method, docs)) > 0.6


def test_dsdm_learns_without_gradients_in_a_bounded_memory(experiment, docs):
    method = make_method("dsdm", experiment("baseline.neurons=200"))
    for label in ("PER", "LOC"):
        assert teach(method, docs[:80], [label])["training_steps"] == 0
        assert 100 < len(method.addresses) <= 200
    assert min(f1s(method, docs)) > 0.7


def test_a_point_apart_from_a_cluster_has_the_highest_outlier_factor():
    points = torch.cat([torch.randn(40, 2), torch.tensor([[20.0, 20.0]])])
    assert local_outlier_factors(points).argmax() == 40


@pytest.mark.parametrize(("kind", "importance"), [(MovingFisher, 0.08), (PathIntegral, 1 / 0.251)])
def test_a_weight_is_pulled_back_by_its_importance(kind, importance):
    consolidation, weights = kind(), {"w": torch.zeros(2, requires_grad=True)}
    weights["w"].grad = torch.tensor([2.0, 0.0])
    with consolidation.pulling(weights, strength=3):
        weights["w"].data -= 0.5
    consolidation.end_task(weights)
    weights["w"].data += 1
    weights["w"].grad.zero_()
    with consolidation.pulling(weights, strength=3):
        assert weights["w"].grad.tolist() == pytest.approx([3 * importance, 0], rel=1e-4)


@pytest.mark.parametrize("name", ["crup-ewc", "crup-si"])
def test_crups_variants_hold_its_weights_even_after_a_restart(experiment, docs, tmp_path, name):
    def movement(strength):
        method = make_method(name, experiment(f"baseline.strength={strength}", lang="xx"))
        method.restore(tmp_path / "first")
        teach(method, docs[:40], ["LOC"])
        return torch.dist(before, method.component.head.network.word.weight)

    first = make_method(name, experiment("learn.epochs=4", lang="xx"))
    teach(first, docs[:40], ["PER"])
    first.save(tmp_path / "first")
    before = first.component.head.network.word.weight
    assert first.component.settings.regularizer_weight == 0
    assert movement(1e10) < movement(0) / 2


def test_few_shot_ewc_holds_weights_back_beside_distilling(knowing_per, docs):
    def movement(strength):
        method = knowing_per("ewc", f"baseline.strength={strength}", few_shot=True)
        teach(method, docs[40:46], ["LOC"])
        return torch.dist(*(one.network.context.word.weight for one in (method, method.teacher)))

    assert movement(1e8) < movement(0) / 2


def test_fsll_changes_only_the_smallest_weights(knowing_per, docs):
    method = knowing_per("fsll", "baseline.trained_share=0.1", few_shot=True)
    weight = method.network.context.word.weight
    before = weight.detach().clone()
    teach(method, docs[40:50], ["LOC"])
    assert 0 < before[weight != before].abs().max() <= before.abs().quantile(0.101)
    assert len(method.prototypes) == 2


def test_as_dfds_texts_hold_old_entities_and_are_hard_for_the_student(knowing_per):
    def construct(weight):
        method.options = method.options.model_copy(update={"adversarial_weight": weight})
        torch.manual_seed(0)
        inputs, layout, tags = method.construct(network, 1)
        found = network(network.restore_scale(inputs), layout).argmax(dim=1)
        assert (found == tags)[tags > 0].float().mean() > 0.8
        return network.mask_loss(inputs, layout)

    method = knowing_per("as-dfd", "baseline.inversion_steps=30", few_shot=True)
    network = method.network
    assert construct(1.0) > construct(0.0) + 0.05


def test_l_tapnet_adds_a_type_without_training(knowing_per, docs):
    method = knowing_per("l-tapnet", few_shot=True)
    weights = {name: weight.detach().clone() for name, weight in method.weights().items()}
    prototypes = method.network.prototypes
    teach(method, docs[40:60], ["LOC"])
    assert all(torch.equal(weights[name], now) for name, now in method.weights().items())
    assert torch.equal(method.network.prototypes[1:3], prototypes[1:3])
    assert min(f1s(method, docs)) > 0.3
    moves = method.transitions()
    assert moves[1, 2] == moves[3, 4] != 0 and moves[1, 4] == -torch.inf


def test_a_few_shot_baseline_goes_on_from_its_base_with_its_own_settings(experiment):
    setup, order = experiment("learn.epochs=9", limit=40), [["PER"], ["LOC"]]
    result = run_few_shot(setup, [order], [5], ["learn.epochs=12"], method="as-dfd")
    base, step = result["runs"][0]["steps"]
    assert (result["method"], base["training_steps"], step["training_steps"]) == ("as-dfd", 12, 9)
    assert step["base_f1"] > 0.6
    with pytest.raises(CrupError, match="--base-set"):
        run_few_shot(experiment("baseline.hidden_width=8"), [order], method="fsll")


def test_crups_variants_need_crup_ner(experiment):
    with pytest.raises(CrupError, match="--component crup_ner"):
        run_slices(experiment(component="fscil_crf_ner"), ["PER"], method="crup-si")
