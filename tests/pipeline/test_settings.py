"""Every ablation trains and makes a difference, and bad settings are refused."""

import inspect
import re
import warnings
from pathlib import Path

import pytest
import spacy
import torch
from confection import Config
from spacy.util import load_config

import spacy_crup
from spacy_crup import CrupError, factories
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.pipeline.settings import LearnSettings
from spacy_crup.saved.settings import OF_CRUP, OF_FSCIL
from tests.support.tiny import blank_with, save_model, toy_docs, toy_examples
from tests.support.training import QUICK, SENTENCE, predictions, teach, worst_f1

CONFIGS = Path(__file__).parents[2] / "configs"
BRIEF = {"epochs": 1, "batch_texts": 4}
FEW_SAMPLES = {"replay_samples": 6, "inversion_steps": 4, "protect_old_labels": False}

#: An encoder that may move has no linear scores on it, so that the network alone learns.
NETWORK_ALONE = {"encoder_rate": 0.0, "model": {"encoder": {"trained_depth": 0.34}}}
#: With these, the papers' own losses do all the work, so that a fault in one shows.
PAPERS_LOSSES = {
    "crup_ner": NETWORK_ALONE | {"distance_weight": 0.0},
    "fscil_crf_ner": NETWORK_ALONE | FEW_SAMPLES,
}

ABLATIONS = {
    "crup_ner": [
        {"prototype_update": "replace"},
        {"prototype_update": "mean"},
        {"prototype_memory": 0},
        {"objective": "cross_entropy"},
        {"regularizer_weight": 0.0},
        {"distance_weight": 1.0},
        {"sequence_loss": False},
        {"augment": True},
        {"relabel": False},
        {"replay_share": 0.0},
        {"model": {"residual": False}},
        {"model": {"projection": "point"}},
        {"model": {"scheme": "IO"}},
    ],
    "fscil_crf_ner": [
        {"replay_weight": 0.0},
        {"path_count": 1},
        {"adversarial_weight": 0.0},
        {"match_all_tokens": True},
        {"inversion_start": "noise"},
        {"protect_old_labels": True, "model": {"encoder": {"trained_depth": 0.0}}},
    ],
}


def after_two_tasks(component, encoder, settings):
    nlp = spacy.blank("xx")
    for label in ("PER", "LOC"):
        teach(nlp, label, component=component, encoder=encoder, settings=settings)
    return nlp


def test_each_ablation_learns_both_types_in_a_way_of_its_own(paper, tiny_encoder):
    common, seen = PAPERS_LOSSES[paper], {}
    for ablation in [{}, *ABLATIONS[paper]]:
        nlp = after_two_tasks(paper, tiny_encoder, Config(common).merge(ablation))
        assert worst_f1(nlp, "LOC") > 0.6, ablation
        assert (worst_f1(nlp, "PER") > 0.4) == ablation.get("relabel", True), ablation
        head = nlp.get_pipe(paper).model.to_bytes()
        assert head not in seen, f"{ablation} is no different from {seen[head]}"
        seen[head] = ablation
    assert after_two_tasks(paper, tiny_encoder, common).pipeline[0][1].model.to_bytes() in seen


def test_the_paper_s_losses_alone_still_teach_the_residual_classifier(tiny_encoder):
    nlp, settings = spacy.blank("xx"), PAPERS_LOSSES["crup_ner"]
    schedule = QUICK | {"epochs": 15}
    options = {"component": "crup_ner", "encoder": tiny_encoder}
    teach(nlp, "PER", schedule=schedule, settings=settings, **options)
    assert worst_f1(nlp, "PER") > 0.8


def published(paper, tiny_encoder, labels, **learn):
    config = load_config(CONFIGS / f"{paper.partition('_')[0]}_published.cfg")
    config["learn"] |= {"epochs": 6, "batch_texts": 10, **learn}
    config["components"][paper] |= FEW_SAMPLES if paper == "fscil_crf_ner" else {}
    nlp = spacy.blank("xx")
    for label in labels:
        docs = toy_docs(nlp.vocab, 50, [label])
        spacy_crup.learn(nlp, docs, config=config, encoder=tiny_encoder, measure=False)
        yield nlp


def test_the_published_method_trains_the_encoder_in_every_task(paper, tiny_encoder):
    layers = []
    for nlp in published(paper, tiny_encoder, ["PER", "LOC"], epochs=1, patience=None):
        state = nlp.get_pipe(paper).model.copy_state()
        layers.append({name: one for name, one in state.items() if not name.startswith("head.")})
    moved = [name for name in layers[0] if not layers[0][name].equal(layers[1][name])]
    assert any("layer.0" in name for name in moved)
    assert any("word_embeddings" in name for name in moved) == (paper == "crup_ner")
    before, ner = predictions(nlp), nlp.get_pipe(paper)
    ner.from_bytes(ner.to_bytes())
    assert predictions(nlp) == before


def test_the_published_few_shot_method_learns_two_types(tiny_encoder):
    labels = ["PER", "LOC"]
    runs = published("fscil_crf_ner", tiny_encoder, labels, epochs=20, learn_rate=0.002)
    assert min(map(worst_f1, runs, labels)) > 0.6


def test_the_published_losses_learn_a_second_type_on_a_frozen_encoder(tiny_encoder):
    config = load_config(CONFIGS / "crup_published.cfg")
    model = config["components"]["crup_ner"]["model"]
    model |= {"hidden_width": 64}
    model["encoder"] |= {"trained_depth": 0.25, "train_embeddings": False, "depths": [0.0]}
    config["components"]["crup_ner"]["encoder_rate"] = 0.0
    config["learn"] |= {"epochs": 20, "batch_texts": 10, "learn_rate": 0.002, "patience": None}
    nlp, options = spacy.blank("xx"), {"config": config, "encoder": tiny_encoder, "measure": False}
    # By a third task, the words still to come have been drawn into O: see docs/methods.md.
    for label in ("PER", "LOC"):
        spacy_crup.learn(nlp, toy_docs(nlp.vocab, 50, [label]), **options)
        assert worst_f1(nlp, label) > 0.9, label


def test_the_mended_config_is_the_published_one_with_two_changes():
    changes = {"components.crup_ner.relabel": True, "components.crup_ner.distance_weight": 0.5}
    published = load_config(CONFIGS / "crup_published.cfg", overrides=changes)
    assert load_config(CONFIGS / "crup_mended.cfg") == published


def test_without_the_running_mean_o_still_follows_its_words_in_later_tasks(tiny_encoder):
    nlp = spacy.blank("xx")
    settings = {"prototype_memory": 0, "relabel": False}
    options = {"component": "crup_ner", "encoder": tiny_encoder, "settings": settings}
    teach(nlp, "PER", **options)
    docs = toy_docs(nlp.vocab, 20, ["LOC"])
    teach(nlp, docs, schedule=QUICK | {"batch_texts": 20}, **options)

    ner, words = nlp.get_pipe("crup_ner"), [[token.text for token in doc] for doc in docs]
    features = ner.model.encoder.forward_trained(ner.model.encoder.forward_frozen(words), None)
    vectors = ner.head.embed(features, RaggedLayout(list(map(len, words)))).vectors
    outside = torch.tensor([not token.ent_type for doc in docs for token in doc])
    torch.testing.assert_close(ner.head.prototypes.vectors[0], vectors[outside].mean(dim=0))


def test_relabelling_is_what_keeps_an_old_type(tiny_encoder):
    kept = {}
    for relabel in (True, False):
        nlp, options = spacy.blank("xx"), {"component": "crup_ner", "encoder": tiny_encoder}
        for label in ("PER", "LOC"):
            teach(nlp, label, settings=NETWORK_ALONE | {"relabel": relabel}, **options)
        assert worst_f1(nlp, "LOC") > 0.8
        kept[relabel] = worst_f1(nlp, "PER")
    assert kept[True] > 0.8 > 0.3 > kept[False]


@pytest.mark.parametrize("family", ["distilbert", "roberta", "xlm-roberta"])
def test_other_encoders_learn_and_reload_without_their_folder(component, family, tmp_path):
    save_model(tmp_path / "encoder", family, word_scale=10)
    nlp = spacy.blank("xx")
    teach(nlp, "PER", component=component, encoder=str(tmp_path / "encoder"))
    nlp.to_disk(tmp_path / "pipeline")
    (tmp_path / "encoder").rename(tmp_path / "gone")
    loaded = spacy.load(tmp_path / "pipeline")
    assert worst_f1(loaded, "PER") > 0.8
    assert predictions(loaded) == predictions(nlp)


def test_protected_labels_keep_their_scores_to_the_bit(trained_folders):
    nlp = spacy.load(trained_folders["fscil_crf_ner"])

    def old_scores():
        ner, words = nlp.get_pipe("fscil_crf_ner"), SENTENCE.split()
        features = ner.model.encoder.forward_trained(
            ner.model.encoder.forward_frozen([words]), None
        )
        chain = ner.head(features, RaggedLayout([len(words)]))
        return chain.emissions[:, :5].tolist(), chain.transitions[:5, :5].tolist()

    before = old_scores()
    options = {"component": "fscil_crf_ner", "schedule": QUICK | {"epochs": 2}}
    teach(nlp, "DRUG", settings={"protect_old_labels": True}, **options)
    assert old_scores() == before
    teach(nlp, "DRUG", settings={"protect_old_labels": False}, **options)
    assert old_scores() != before


def test_the_teacher_recognizes_most_of_what_is_inverted_from_it(trained_folders):
    nlp = spacy.load(trained_folders["fscil_crf_ner"])
    nlp.update(toy_examples(nlp, 20, ["DRUG"]))
    ner = nlp.get_pipe("fscil_crf_ner")
    synthetic = ner.task.synthetic
    assert {sample.tags.max().item() for sample in synthetic} == {1, 2, 3, 4}
    found = [ner.task.teacher([sample.text]).argmax for sample in synthetic]
    assert sum(map(torch.equal, found, (sample.tags for sample in synthetic))) > 0.5 * len(found)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"thresholds": {"PER": 1.5}}, "thresholds.PER is 1.5.* less than or equal to 1"),
        ({"overwrite_threshold": -1.0}, "overwrite_threshold is -1.0.* greater than or equal to 0"),
    ],
)
def test_a_setting_out_of_range_is_named(component, tiny_encoder, settings, message):
    with pytest.raises(CrupError, match=message):
        blank_with(component, tiny_encoder, **settings)


@pytest.mark.parametrize(
    ("component", "settings", "message"),
    [
        ("fscil_crf_ner", {"replay_weight": 0, "inversion_steps": 5}, "inversion_steps = 5"),
        ("crup_ner", {"relabel": False, "replay_share": 0.2}, "replay_share = 0.2"),
        ("crup_ner", {"model": {"hidden_width": 0, "dropout": 0.5}}, "dropout = 0.5"),
    ],
    scope="function",
)
def test_a_setting_without_effect_gives_a_warning(component, settings, message):
    with pytest.warns(UserWarning, match=message):
        spacy.blank("xx").add_pipe(component, config=settings)


def test_the_published_configs_give_no_warning(paper):
    config = load_config(CONFIGS / f"{paper.partition('_')[0]}_published.cfg")
    with warnings.catch_warnings(action="error", category=UserWarning):
        LearnSettings.of(spacy.util.load_model_from_config(config, auto_fill=True).config, "learn")


def test_a_trained_component_takes_the_model_settings_that_can_change(trained_paper, paper):
    settings = {"model": {"hidden_width": 5, "dropout": 0.1}}
    with pytest.warns(UserWarning, match="hidden_width = 5 has no effect"):
        teach(trained_paper, "DRUG", schedule=BRIEF, component=paper, settings=settings)
    ner = trained_paper.get_pipe(paper)
    assert ner.head.settings.hidden_width != 5
    assert 0.1 in {getattr(module, "p", None) for module in ner.head.modules()}


def test_an_objective_can_be_replaced_by_a_registered_one(tiny_encoder):
    spacy.registry.losses.register("constant.v1", func=lambda: lambda *batch: torch.tensor(2.0))
    losses = {name: {"@losses": "constant.v1"} for name in ("crup_loss", "distance_loss")}
    nlp = blank_with("crup_ner", tiny_encoder, lang="xx", **losses)
    nlp.initialize()
    assert nlp.update(toy_examples(nlp, 4, ["PER"]))["crup_ner"] == pytest.approx(2)


def test_every_argument_of_what_is_registered_or_public_is_documented():
    members = [getattr(factories, name) for name in dir(factories) if name.startswith("make_")]
    members += [getattr(spacy_crup, name) for name in spacy_crup.__all__]
    undocumented = [
        f"{member.__name__}({name})"
        for member in filter(inspect.isfunction, members)
        for name in inspect.signature(member).parameters
        if name not in OF_CRUP | OF_FSCIL
        and not re.search(rf"^\s*{name}: (?!None$)", member.__doc__ or "", re.M)
    ]
    assert undocumented == []


def test_a_listener_is_refused(component):
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 8, "upstream": "*"}
    with pytest.raises(CrupError, match="cannot share or listen"):
        spacy.blank("xx").add_pipe(component, config={"model": {"encoder": listener}})


def test_no_setting_is_accepted_and_ignored(trained_folder, component):
    with pytest.raises(ValueError, match="recall_offset"):
        spacy.load(trained_folder, config={"components": {component: {"recall_offset": 3.0}}})
