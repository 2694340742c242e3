"""The saved format: what it holds, what it refuses, and that round trips are exact."""

import io
import json
import pickle
import shutil
import zlib

import numpy
import pytest
import spacy
import srsly
import torch
from spacy.training import Example
from thinc.api import Adam

import spacy_crup
from spacy_crup import CrupError
from tests.support.tiny import COMPONENTS, blank_with
from tests.support.training import TOKEN, contents, marked, predictions, roughly, teach, worst_f1

RARE = "Zyxqwvut"


def holds_rare_word(folder):
    return any(RARE[1:].encode() in data for data in contents(folder).values())


@pytest.fixture
def copy(trained_folder, tmp_path):
    return shutil.copytree(trained_folder, tmp_path / "copy")


@pytest.fixture
def frugal(trained_folder, component):
    """The trained pipeline, set to spend little on inversion."""
    settings = {"replay_samples": 2, "inversion_steps": 2} if component == "fscil_crf_ner" else {}
    return spacy.load(trained_folder, config={"components": {component: settings}})


def test_learning_from_files_saves_none_of_their_words(trained, tmp_path):
    data, raw = tmp_path / "data.conll", tmp_path / "raw.txt"
    data.write_text(f"we O\ngave O\n{RARE}a O\n{RARE}b B-DRUG\n")
    raw.write_text(f"The shop sells {RARE}c today.\nNobody took {RARE}d.\n")
    teach(trained, data, text=raw, dev=data, schedule=TOKEN, measure=True)
    trained.to_disk(tmp_path / "out")
    assert not holds_rare_word(tmp_path / "out")
    assert "DRUG" in srsly.read_json(tmp_path / "out/vocab/strings.json")


def test_saving_leaves_out_the_words_of_examples_and_nothing_else(trained, tmp_path):
    trained.vocab.set_vector("codeine", numpy.arange(4, dtype="float32"))
    trained.vocab.vectors.name = "toy"
    trained.vocab.lookups.add_table("lexeme_norm", {"cos": "because"})
    trained.add_pipe("entity_ruler").add_patterns([{"label": "SHOP", "pattern": "shop"}])
    example = Example.from_dict(trained.make_doc(f"take {RARE}"), {"entities": [(5, 13, "DRUG")]})
    teach(trained, [example], schedule=TOKEN)
    type(trained).to_disk(trained, tmp_path / "plain")
    trained.to_disk(tmp_path / "private")

    assert holds_rare_word(tmp_path / "plain")
    assert not holds_rare_word(tmp_path / "private")
    assert RARE.encode() not in trained.to_bytes()
    plain, private = contents(tmp_path / "plain"), contents(tmp_path / "private")
    differing = {path.name for path in plain if plain[path] != private[path]}
    assert differing - {"README.md"} == {"strings.json"}
    loaded = spacy.load(tmp_path / "private")
    assert predictions(loaded) == predictions(trained)
    assert [loaded.vocab.strings[key] for key in loaded.vocab.vectors] == ["codeine"]
    assert trained.vocab.vectors.strings is trained.vocab.strings


def test_a_foreign_component_keeps_the_strings_that_it_was_loaded_with(copy, tmp_path):
    srsly.write_json(copy / "vocab" / "strings.json", ["needed"])
    spacy.Language.component("foreign", func=foreign)
    (nlp := spacy.load(copy)).add_pipe("foreign")
    nlp(RARE)
    nlp.to_disk(tmp_path / "out")
    assert "needed" in srsly.read_json(tmp_path / "out/vocab/strings.json")
    assert not holds_rare_word(tmp_path / "out")


def foreign(doc):
    return doc


def test_loading_never_unpickles(trained_folder, shared, monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("Something was unpickled.")

    for module, name in [(torch, "load"), (pickle, "load"), (pickle, "loads")]:
        monkeypatch.setattr(module, name, refuse)
    monkeypatch.setattr(srsly, "pickle_loads", refuse)
    assert predictions(spacy.load(trained_folder)) == predictions(shared)


def test_pickled_weights_are_refused_even_with_a_good_checksum(copy, component):
    archive = io.BytesIO()
    torch.save({}, archive)
    model = srsly.read_msgpack(copy / component / "model")
    shims = next(filter(None, reversed(model["shims"])))
    shims[0] = srsly.msgpack_dumps(srsly.msgpack_loads(shims[0]) | {"state": archive.getvalue()})
    srsly.write_msgpack(copy / component / "model", model)
    edit_cfg(copy / component, model_checksum=zlib.crc32((copy / component / "model").read_bytes()))
    with pytest.raises(CrupError, match="pickle"):
        spacy.load(copy)


def edit_cfg(folder, **changes):
    (folder / "cfg").write_text(json.dumps(srsly.read_json(folder / "cfg") | changes))


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


DAMAGE = {
    "newer": (lambda folder: edit_cfg(folder, format_version=99), "Upgrade spacy-crup"),
    "short cfg": (lambda folder: truncate(folder / "cfg"), "file `cfg` is"),
    "short model": (lambda folder: truncate(folder / "model"), "file `model` is"),
    "no model": (lambda folder: (folder / "model").unlink(), "file `model` is"),
    "no task": (lambda folder: edit_cfg(folder, task=None), "lacks the labels or the task"),
    "labels": (lambda folder: edit_cfg(folder, labels={"names": ["A"]}), "different labels"),
}


@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_component_gets_a_clear_error(copy, component, damage, message):
    damage(copy / component)
    with pytest.raises(CrupError, match=message):
        spacy.load(copy)


def test_weights_that_do_not_fit_the_config_get_a_clear_error(copy, component, trained_folders):
    with pytest.raises(CrupError, match="do not fit"):
        spacy.load(copy, config={f"components.{component}.model.encoder.depths": [1.0]})
    other = COMPONENTS[COMPONENTS.index(component) - 1]
    shutil.copytree(trained_folders[other] / other, copy / component, dirs_exist_ok=True)
    with pytest.raises(CrupError, match="do not fit"):
        spacy.load(copy)


def test_bytes_that_are_cut_short_get_a_clear_error(shared, component):
    ner = shared.get_pipe(component)
    with pytest.raises(CrupError, match="cut short"):
        ner.from_bytes(ner.to_bytes()[:-10])


def test_the_serializers_leave_out_what_is_excluded(trained, component, tmp_path):
    ner = trained.get_pipe(component)
    ner.to_disk(tmp_path, exclude=["model"])
    assert [path.name for path in tmp_path.iterdir()] == ["cfg"]
    weights, before = ner.to_bytes(exclude=["cfg"]), predictions(trained)
    assert list(srsly.msgpack_loads(weights)) == ["model"]

    teach(trained, "PER", schedule=TOKEN)
    spacy_crup.rename_label(trained, "LOC", "PLACE")
    ner.from_bytes(weights, exclude=["cfg"])
    assert ner.labels == ("PER", "PLACE")
    ner.from_disk(tmp_path, exclude=["model"])
    assert predictions(trained) == before
    with pytest.raises(CrupError, match="file `model` is missing"):
        ner.from_disk(tmp_path, exclude=["cfg"])


def test_weights_that_are_not_finite_are_never_saved(trained, component, tmp_path):
    ner = trained.get_pipe(component)
    next(ner.head.parameters()).data.flatten()[0] = torch.nan
    with pytest.raises(CrupError, match="not finite"):
        ner.to_disk(tmp_path / "ruined")
    assert not (tmp_path / "ruined").exists()


def test_a_component_can_be_saved_before_it_is_initialized(component, tiny_encoder, tmp_path):
    nlp = blank_with(component, tiny_encoder)
    nlp.get_pipe(component).add_label("PER")
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    loaded.initialize()
    assert loaded.get_pipe(component).annotated_labels == ("PER",)
    assert predictions(loaded) == [[]] * 30


def test_ten_rounds_of_adding_saving_and_loading_lose_nothing(frugal, component, tmp_path):
    nlp = frugal
    for number in range(10):
        doc = marked(nlp.vocab, f"the shop sells {number}/L{number} today .")
        nlp.get_pipe(component).add_label(f"L{number}")
        nlp.update([Example(doc, doc)], sgd=Adam(1e-4))
        before = predictions(nlp)
        nlp.to_disk(tmp_path / str(number))
        nlp = spacy.load(tmp_path / str(number))
        assert predictions(nlp) == before
    assert len(nlp.get_pipe(component).labels) == 12
    assert worst_f1(nlp, "PER LOC") > 0.8


def test_three_hundred_labels_train_and_round_trip(frugal, component, monkeypatch):
    monkeypatch.setattr("spacy_crup.linear.solver._MOST_STEPS", 2)
    ner = frugal.get_pipe(component)
    before = predictions(frugal, 3)
    for number in range(298):
        ner.add_label(f"L{number}")
    assert predictions(frugal, 3) == roughly(before)
    mentions = [f"{number}/L{number}" for number in range(298)]
    docs = [marked(frugal.vocab, " ".join(mentions[start::30])) for start in range(30)]
    frugal.update([Example(doc, doc) for doc in docs])
    before = predictions(frugal, 3)
    ner.from_bytes(ner.to_bytes())
    assert ner.head.taught.sum() == len(ner.labels) == 300
    assert predictions(frugal, 3) == before
