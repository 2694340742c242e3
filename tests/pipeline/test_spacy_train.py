"""`spacy train` on the files in configs/."""

from pathlib import Path

import pytest
import spacy
from spacy.cli.train import train
from spacy.scorer import get_ner_prf
from spacy.tokens import DocBin
from spacy.training import Example
from spacy.util import load_config
from spacy.vocab import Vocab
from thinc.api import Adam
from typer.testing import CliRunner

import spacy_crup
from tests.support.tiny import toy_docs, toy_examples
from tests.support.training import contents, marked, predictions, update, worst_f1

CONFIGS = Path(__file__).parents[2] / "configs"
ADD_LABEL = CONFIGS / "add_label.cfg"
SMALL_STEPS = {"training.batcher.size": 80, "training.optimizer.learn_rate": 0.004}


def run(config, folder, labels, steps, overrides):
    vocab = Vocab()
    docs = [*toy_docs(vocab, 60, labels), marked(vocab, "nothing happened Zyxqwvut")]
    DocBin(docs=docs).to_disk(folder / "train.spacy")
    DocBin(docs=toy_docs(vocab, 30, labels, seed=1)).to_disk(folder / "dev.spacy")
    common = {
        "nlp.lang": "xx",
        "paths.train": str(folder / "train.spacy"),
        "paths.dev": str(folder / "dev.spacy"),
        "training.max_steps": steps,
        "training.eval_frequency": steps // 2,
    }
    train(config, folder / "out", overrides=common | overrides)
    assert not any(b"Zyxqwvut" in data for data in contents(folder / "out").values())
    return spacy.load(folder / "out" / "model-best")


def test_a_first_model_from_the_default_config(component, tiny_encoder, tmp_path):
    overrides = {f"components.{component}.model.encoder.name": tiny_encoder}
    overrides |= (
        {} if component == "linear_ner" else SMALL_STEPS | {"training.accumulate_gradient": 2}
    )
    config = CONFIGS / f"{component.partition('_')[0]}_default.cfg"
    nlp = run(config, tmp_path, ["PER", "LOC"], 30, overrides)
    assert worst_f1(nlp, "PER LOC") > 0.8
    assert nlp.meta["performance"]["ents_f"] > 0.8


def test_the_published_config_runs(paper, tiny_encoder, tmp_path):
    overrides = {f"components.{paper}.model.encoder.name": tiny_encoder}
    config = CONFIGS / f"{paper.partition('_')[0]}_published.cfg"
    nlp = run(config, tmp_path, ["PER"], 2, overrides)
    assert nlp.get_pipe(paper).labels == ("PER",)
    assert nlp.meta["performance"][f"{paper}_loss"] > 0


def test_a_paper_s_component_follows_the_learn_section_of_its_pipeline(paper, trained_folders):
    losses = []
    for section in ({}, {"mention_weight": 30.0}, {"caution": 3.0}):
        nlp = spacy.load(trained_folders[paper])
        nlp.config["learn"] = section
        spacy.util.fix_random_seed(0)
        losses.append(update(nlp, "DRUG", False, texts=8)[paper])
    assert len(set(losses)) == 3


def test_our_own_pipeline_learns_the_corpus_s_new_label(trained_folder, component, tmp_path):
    nlp = run(ADD_LABEL, tmp_path, ["DRUG"], 30, SMALL_STEPS | {"paths.base": str(trained_folder)})
    assert nlp.pipe_labels == {component: ["PER", "LOC", "DRUG"]}
    assert worst_f1(nlp, "PER LOC DRUG") > 0.8
    scores = nlp.meta["performance"]
    assert list(scores["ents_annotated_per_type"]) == ["DRUG"]
    assert scores["ents_f"] < 0.7 < scores["ents_retained_f"] <= scores["ents_annotated_f"]
    weights = nlp.config["training"]["score_weights"]
    assert [name for name, weight in weights.items() if weight] == ["ents_retained_f"]


def test_a_streamed_corpus_is_learned_as_it_comes(trained_folder, tmp_path):
    overrides = {"paths.base": str(trained_folder), "training.max_epochs": -1}
    ner = run(ADD_LABEL, tmp_path, ["DRUG"], 2, overrides | SMALL_STEPS).pipeline[0][1]
    assert ner.annotated_labels == ("DRUG",)
    assert 0 < ner.plan.word_count < 300


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_sourced_component_learns_unless_it_is_frozen(
    is_frozen, trained_folder, shared, component, tmp_path
):
    config = load_config(CONFIGS / "crup_default.cfg")
    config["nlp"]["pipeline"] = [component]
    config["components"] = {component: {"source": str(trained_folder)}}
    config["training"]["frozen_components"] = [component] * is_frozen
    config.to_disk(tmp_path / "config.cfg")
    nlp = run(tmp_path / "config.cfg", tmp_path, ["DRUG"], 10, SMALL_STEPS)
    assert nlp.get_pipe(component).labels == ("PER", "LOC", "DRUG")[: 3 - is_frozen]
    assert (predictions(nlp) == predictions(shared)) == is_frozen


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({}, "--paths.base"), ({"paths.base": "blank:de"}, "Add --nlp.lang de")],
)
def test_a_missing_or_foreign_base_is_refused(overrides, message, tmp_path):
    with pytest.raises(spacy_crup.CrupError, match=message):
        run(ADD_LABEL, tmp_path, ["DRUG"], 2, overrides)


def test_forgetting_lowers_the_score_that_picks_the_best_model(trained, component):
    def scores():
        return trained.evaluate(toy_examples(trained, 30, ["DRUG"], seed=1))

    ner = trained.get_pipe(component)
    ner.add_label("DRUG")
    assert scores()["ents_retained_f"] == 0
    update(trained, "DRUG", Adam(0.005), texts=160)
    remembering = scores()
    ner.head.taught[0] = False
    forgetting = scores()
    assert remembering["ents_annotated_p"] > 0.7, "Old entities are no false positives."
    assert forgetting["ents_retained_f"] < 0.8 * remembering["ents_retained_f"]
    assert forgetting["ents_f"] > remembering["ents_f"], "spaCy's own score would prefer it."

    trained.add_pipe(component, "idle")
    assert scores()["ents_retained_f"] == forgetting["ents_retained_f"]


def test_spacy_s_keys_keep_their_meaning_and_ours_are_none_unless_measured(shared):
    gold = marked(shared.vocab, "Paris is far from Oslo , said Alice/PER .")
    scores = shared.evaluate([Example(shared.make_doc(gold.text), gold)])
    theirs = get_ner_prf([Example(shared(gold.text), gold)])
    assert {key: scores[key] for key in theirs} == theirs
    assert (scores["ents_f"], scores["ents_annotated_f"]) == (0.5, 1.0)
    assert scores["ents_agreement"] is scores["ents_retained_f"] is None


@pytest.mark.parametrize("order", [["ner", "linear_ner"], ["linear_ner", "ner"]])
def test_a_stock_recognizer_s_weight_does_not_pick_the_best_model(order, trained_folders, tmp_path):
    config = load_config(CONFIGS / "linear_default.cfg")
    (base := spacy.blank("xx")).add_pipe("ner").add_label("PER")
    base.initialize()
    base.to_disk(stock := str(tmp_path / "stock"))
    sources = {"ner": stock, "linear_ner": str(trained_folders["linear_ner"])}
    config["nlp"]["pipeline"] = order
    config["components"] = {name: {"source": source} for name, source in sources.items()}
    config["training"]["frozen_components"] = ["ner"]
    config.to_disk(tmp_path / "config.cfg")
    weights = run(tmp_path / "config.cfg", tmp_path, ["DRUG"], 2, {}).config["training"]
    assert [name for name, one in weights["score_weights"].items() if one] == ["ents_retained_f"]


@pytest.mark.parametrize("name", sorted(path.stem for path in CONFIGS.glob("*.cfg")))
def test_spacy_assembles_and_debugs_each_config(name, tiny_encoder, trained_folders, tmp_path):
    component = {"fscil": "fscil_crf_ner", "linear": "linear_ner"}.get(
        name.split("_")[0], "crup_ner"
    )
    config = load_config(CONFIGS / f"{name}.cfg", overrides={"nlp.lang": "xx"})
    if "base" in config["paths"]:
        config["paths"]["base"] = str(trained_folders[component])
    else:
        config["components"][component]["model"]["encoder"]["name"] = tiny_encoder
    partial, full, data = tmp_path / "partial.cfg", tmp_path / "full.cfg", tmp_path / "data.spacy"
    config.to_disk(partial)
    DocBin(docs=toy_docs(Vocab(), 100, ["DRUG"])).to_disk(data)  # The least that spaCy takes.
    paths = ["--paths.train", data, "--paths.dev", data]
    for arguments in (
        ["assemble", partial, tmp_path / "assembled"],
        ["init", "fill-config", partial, full],
        ["debug", "config", full, *paths],
        ["debug", "data", full, *paths],
        *[["debug", "model", full, component, *paths]] * (name != "add_label"),
    ):
        result = CliRunner().invoke(spacy.cli.app, list(map(str, arguments)))
        assert result.exit_code == 0, (arguments[:2], result.output[-500:], result.exception)
    assert spacy.load(tmp_path / "assembled").pipe_names == [component]
