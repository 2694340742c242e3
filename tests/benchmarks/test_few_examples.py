from dataclasses import replace

import pytest

import spacy_crup
from benchmarks.base_output import BaseOutput
from benchmarks.methods import teach
from benchmarks.ours import Ours
from benchmarks.protocols import few_shot
from benchmarks.protocols.add_label import run_add_label
from benchmarks.protocols.suggestions import run_suggest
from benchmarks.recipe import Recipe
from benchmarks.tasks import ONTONOTES_GROUPS
from spacy_crup import CrupError
from spacy_crup.workflow.evaluate import predict_entities
from tests.support.tiny import save_model

ORDER = [["PER", "LOC"], ["DRUG"]]


def test_known_corpora_get_their_own_orders():
    orders = few_shot.choose_orders(["LOC", "MISC", "ORG", "PER"], None)
    assert (len(orders), orders[3]) == (8, [["LOC"], ["ORG"], ["MISC"], ["PER"]])
    ontonotes = [label for group in ONTONOTES_GROUPS for label in group]
    assert len(few_shot.choose_orders(ontonotes, None)[0]) == 9
    assert few_shot.choose_orders(["A", "B"], 2) == [[["A"], ["B"]], [["B"], ["A"]]]


def test_a_base_is_trained_once_for_all_shots_and_ablations(experiment, monkeypatch):
    def run(*changes, **options):
        setup = experiment("learn.epochs=4", *changes, component="fscil_crf_ner", limit=40)
        taught.clear()
        return few_shot.run_few_shot(setup, [ORDER], **options), taught.count(["LOC", "PER"])

    taught = []
    monkeypatch.setattr(few_shot, "teach", lambda *task: taught.append(task[2]) or teach(*task))
    result, bases = run(shots=[2, 3])
    assert bases == 1
    for wanted, one in zip([2, 3], result["runs"], strict=True):
        base, step = one["steps"]
        assert step["mentions"] == wanted
        assert step["base_f1"] == pytest.approx(base["f1"], abs=0.15)
        assert 0 < step["recognized"] <= 1
    ablated, bases = run("replay_weight=0.0", shots=[2])
    assert bases == 0
    assert "recognized" not in ablated["by_shots"][0]["summary"]
    assert run(shots=[2], base_changes=["learn.epochs=1"])[1] == 1
    with pytest.raises(CrupError, match="--base-set"):
        run("model.hidden_width=8")


def test_shots_from_dev_are_never_scored(experiment):
    pool, scored = few_shot._pool_and_scored(experiment(split="dev"))
    assert pool and scored
    assert {doc.text for doc in pool}.isdisjoint(doc.text for doc in scored)


def test_reusing_a_stock_bases_output_changes_nothing(experiment, stock):
    setup = experiment()
    docs = setup.scored_docs()
    output, nlp = BaseOutput(spacy_crup.load(stock), docs), spacy_crup.load(stock)
    teach(Ours(setup.recipe, nlp), setup.training_docs()[:40], ["DRUG"])
    assert output.predict(nlp) == predict_entities(nlp, docs) != output.before
    nlp.disable_pipe("ner")
    assert output.predict(nlp) == predict_entities(nlp, docs)


@pytest.mark.parametrize(
    ("method", "remembers"),
    [("ours", True), ("resume", False), ("rehearsal", True), ("second-ner", True), ("ruler", True)],
)
def test_each_recipe_adds_the_label_and_only_resuming_forgets(experiment, stock, method, remembers):
    brief = [] if method in ("ours", "ruler") else ["baseline.epochs=12", "baseline.dropout=0.2"]
    setup = experiment(*brief, limit=40)
    gold = setup.scored_docs()
    result = run_add_label(setup, stock, ["DRUG"], method=method, mentions=[None], old_gold=gold)
    (run,) = result["runs"]
    assert run["f1"] > 0.5
    assert (run["agreement"] > 0.7) == (run["old_f1"] > result["old_f1_before"] - 0.3) == remembers


def test_a_token_classifier_can_be_the_base(experiment, tmp_path):
    save_model(tmp_path / "classifier", tags=["O", "B-PER", "I-PER"])
    setup = replace(experiment(), configured=Recipe(component="fscil_crf_ner", learn={"epochs": 2}))
    result = run_add_label(setup, str(tmp_path / "classifier"), ["DRUG"], mentions=[3], samples=1)
    assert result["base"] == result["encoder"] == "classifier"
    assert result["runs"][0]["agreement"] > 0.8


def test_suggested_and_random_texts_get_the_same_budget(experiment):
    result = run_suggest(experiment(), ["DRUG"], start=3, budgets=[4], samples=1)
    start, *others = result["runs"]
    added = {run["choice"]: run["sentences"] - start["sentences"] for run in others}
    assert (start["mentions"], added) == (3, {"random": 4, "suggested": 4})
