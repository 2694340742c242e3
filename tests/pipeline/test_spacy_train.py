"""`spacy train` on the files in configs/."""

from pathlib import Path

import pytest
import spacy
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.util import load_config, load_model_from_config
from spacy.vocab import Vocab
from thinc.api import Adam
from typer.testing import CliRunner

import spacy_crup
from spacy_crup.encoding.settings import DEFAULT_ENCODER
from tests.support.tiny import toy_docs, toy_examples
from tests.support.training import contents, marked, predictions, update, worst_f1

CONFIGS = Path(__file__).parents[2] / "configs"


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
        "training.optimizer.learn_rate": 0.004,
    }
    train(config, folder / "out", overrides=common | overrides)
    assert not any(b"Zyxqwvut" in data for data in contents(folder / "out").values())
    return spacy.load(folder / "out" / "model-best")


def test_a_first_model_from_the_default_config(component, tiny_encoder, tmp_path):
    overrides = {
        f"components.{component}.model.encoder.name": tiny_encoder,
        "training.batcher.size": 80,
        "training.accumulate_gradient": 2,
    }
    config = CONFIGS / f"{component.partition('_')[0]}_default.cfg"
    assert load_config(config)["components"][component]["model"]["encoder"] == {
        "name": DEFAULT_ENCODER,
        "passage": 48,
    }
    nlp = run(config, tmp_path, ["PER", "LOC"], 30, overrides)
    assert worst_f1(nlp, "PER LOC") > 0.8
    assert nlp.meta["performance"]["ents_f"] > 0.8


def test_the_published_config_runs(component, tiny_encoder, tmp_path):
    overrides = {f"components.{component}.model.encoder.name": tiny_encoder}
    config = CONFIGS / f"{component.partition('_')[0]}_published.cfg"
    nlp = run(config, tmp_path, ["PER"], 2, overrides)
    assert nlp.get_pipe(component).labels == ("PER",)
    assert nlp.meta["performance"][f"{component}_loss"] > 0


def outline(ner):
    """What a task's plan decides: all of the model but what its steps train."""
    return ner.plan, ner.head.describe(), ner.head.standardizer.mean.tolist()


@pytest.mark.parametrize(
    ("name", "few_shot_mentions"),
    [("fscil_default", 100), ("crup_default", 18), ("fscil_published", 18)],
)
def test_learn_and_spacy_train_and_update_build_one_model_from_one_config(
    name, few_shot_mentions, tiny_encoder, tmp_path
):
    config = load_config(CONFIGS / f"{name}.cfg")
    (component,) = config["nlp"]["pipeline"]
    changes = {"encoder": {"name": tiny_encoder}}
    if name != "fscil_published":
        changes["standardizer_words"] = 50
    section = {"epochs": 1, "few_shot_mentions": few_shot_mentions, "sample_words": 50}
    config = config.merge({"components": {component: {"model": changes}}, "learn": section})
    config.to_disk(tmp_path / "config.cfg")
    trained = run(tmp_path / "config.cfg", tmp_path, ["PER"], 2, {}).get_pipe(component)
    assert trained.plan.few_shot == (few_shot_mentions == 100)
    assert (trained.plan.mention_weight == 1) == (name == "fscil_published")

    nlp, seen = spacy.blank("xx"), []

    def watch(stage, done, total):
        if (stage, done) == ("Training", 1):
            seen.append(outline(nlp.get_pipe(component)))

    data = tmp_path / "train.spacy"
    spacy_crup.learn(nlp, data, config=tmp_path / "config.cfg", measure=False, on_progress=watch)

    del config["initialize"]["after_init"]
    by_hand = load_model_from_config(config.merge({"nlp": {"lang": "xx"}}), auto_fill=True)
    examples = list(spacy.training.Corpus(data)(by_hand))
    by_hand.update(examples[:4], sgd=by_hand.initialize(lambda: examples))
    for plan, shape, mean in (*seen, outline(by_hand.get_pipe(component))):
        assert (plan, shape, pytest.approx(mean, abs=1e-3)) == outline(trained)
    assert seen


def test_a_stream_follows_the_learn_section_of_its_pipeline(trained, component):
    ner = trained.get_pipe(component)
    ner.begin_task(["PER"])
    assert (ner.plan.mention_weight, ner.plan.caution) == (3, 0)
    ner.end_task()
    trained.config["learn"] = {"mention_weight": 1.5, "caution": 1}
    update(trained, "PER", Adam(0.001), texts=8)
    assert (ner.plan.mention_weight, ner.plan.caution) == (1.5, 1)


@pytest.fixture
def add_label_config(component, tmp_path):
    path = tmp_path / "add_label.cfg"
    path.write_text((CONFIGS / path.name).read_text().replace("crup_ner", component))
    return path


def test_a_sourced_component_learns_the_corpus_s_new_label(
    add_label_config, trained_folder, tmp_path
):
    overrides = {"paths.base": str(trained_folder), "training.batcher.size": 80}
    nlp = run(add_label_config, tmp_path, ["DRUG"], 30, overrides)
    assert worst_f1(nlp, "PER LOC DRUG") > 0.8
    scores = nlp.meta["performance"]
    assert list(scores["ents_per_type"]) == ["DRUG"]
    assert nlp.pipeline[0][1].plan.words > 300, "The task was planned from the corpus."
    assert scores["ents_retained_f"] == pytest.approx(scores["ents_f"] * scores["ents_agreement"])
    weights = nlp.config["training"]["score_weights"]
    assert [name for name, weight in weights.items() if weight] == ["ents_retained_f"]


def test_a_streamed_corpus_is_not_planned_from(add_label_config, trained_folder, tmp_path):
    overrides = {"paths.base": str(trained_folder), "training.max_epochs": -1}
    ner = run(add_label_config, tmp_path, ["DRUG"], 2, overrides).pipeline[0][1]
    assert (ner.annotated_labels, ner.plan.words) == (("DRUG",), None)


def test_a_frozen_component_is_left_as_it_was(
    add_label_config, trained_folder, shared, component, tmp_path
):
    overrides = {"paths.base": str(trained_folder), "training.frozen_components": [component]}
    nlp = run(add_label_config, tmp_path, ["DRUG"], 2, overrides)
    assert nlp.get_pipe(component).labels == ("PER", "LOC")
    assert predictions(nlp) == predictions(shared)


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
    assert remembering["ents_p"] > 0.7, "Old entities are no false positives."
    assert forgetting["ents_retained_f"] < 0.8 * remembering["ents_retained_f"]


@pytest.mark.parametrize("name", sorted(path.stem for path in CONFIGS.glob("*.cfg")))
def test_spacy_assembles_and_debugs_each_config(name, tiny_encoder, trained_folders, tmp_path):
    component = "fscil_crf_ner" if "fscil" in name else "crup_ner"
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
        ["debug", "model", full, component, *paths],
    ):
        result = CliRunner().invoke(spacy.cli.app, list(map(str, arguments)))
        assert result.exit_code == 0, (arguments[:2], result.output[-500:], result.exception)
    assert spacy.load(tmp_path / "assembled").pipe_names == [component]
