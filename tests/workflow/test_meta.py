from importlib.metadata import version

import pytest
import spacy

import spacy_crup
from tests.support.tiny import toy_examples
from tests.support.training import TOKEN, teach, update

PIN = f"spacy_crup=={version('spacy-crup')}"
INHERITED = {"tag_acc": 0.9, "ents_f": 0.8, "ents_per_type": {"PER": {"f": 0.8}}, "speed": 1000}
CHANGES = {
    "learn": lambda nlp: teach(nlp, "DRUG", schedule=TOKEN),
    "update": lambda nlp: update(nlp, "PER", nlp.resume_training(), texts=4),
    "rename": lambda nlp: spacy_crup.rename_label(nlp, "PER", "NAME"),
    "remove": lambda nlp: spacy_crup.remove_labels(nlp, ["PER"]),
    "threshold": lambda nlp: spacy_crup.set_threshold(nlp, "PER", 0.9),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_leaves_a_true_meta(trained_folders, change, tmp_path):
    nlp = spacy.load(trained_folders["fscil_crf_ner"])
    nlp.meta |= {"performance": INHERITED, "description": "Small. Components: ner."}
    nlp.meta["requirements"] = ["numpy<9"]
    CHANGES[change](nlp)
    nlp.to_disk(tmp_path)
    meta = spacy.util.load_meta(tmp_path / "meta.json")
    assert meta["performance"] == {"tag_acc": 0.9}
    assert meta["description"] == "Small. Components: fscil_crf_ner."
    assert [spacy.util.split_requirement(one)[0] for one in meta["requirements"]] == [
        "numpy",
        "spacy-crup",
    ]
    expected = {"learn": "PER LOC DRUG", "rename": "NAME LOC", "remove": "LOC"}
    assert meta["labels"] == {"fscil_crf_ner": expected.get(change, "PER LOC").split()}


def test_a_failed_lesson_and_mere_use_change_nothing_and_pins_stay(trained_folders):
    nlp = spacy.load(trained_folders["fscil_crf_ner"])
    nlp.meta |= {"performance": INHERITED, "requirements": [PIN]}
    with pytest.raises(spacy_crup.CrupError):
        teach(nlp, "DRUG", labels=["FOOD"])
    nlp.evaluate(toy_examples(nlp, 2, ["PER"]))
    saved = spacy_crup.without_words(nlp).meta
    assert (saved["performance"], saved["requirements"]) == (INHERITED, [PIN])


def test_a_requirement_that_excludes_this_release_is_replaced_when_it_learns(trained):
    trained.meta["requirements"] = ["spacy-crup>=0.1.0,<0.2.0"]
    teach(trained, "DRUG", schedule={"epochs": 1})
    assert trained.meta["requirements"] == [f"spacy-crup>={version('spacy-crup')}"]
