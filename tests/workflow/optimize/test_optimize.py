import sys

import pytest
import spacy
from spacy.cli.package import get_meta

import spacy_crup
from spacy_crup import CrupError
from tests.support.tiny import entities, save_model, toy_docs

QUICK = {"learn": {"epochs": 4}}


def annotate(nlp, sentences):
    return [entities(doc) for doc in nlp.pipe(sentences)]


def test_the_saved_pipeline_is_smaller_and_finds_the_same(
    trained, trained_folder, optimized, optimized_folder, component, sentences
):
    expected = annotate(trained, sentences)
    assert any(expected)
    assert annotate(optimized, sentences) == expected
    assert optimized.get_pipe(component).model.encoder_model.layers[0].transformer is None
    sizes = [(f / component / "model").stat().st_size for f in (optimized_folder, trained_folder)]
    assert sizes[0] < sizes[1]


def test_text_gives_a_comparison_and_is_not_saved(trained, tmp_path):
    (tmp_path / "raw.txt").write_text("Alice took zolpidem in Paris .\n")
    comparison = spacy_crup.optimize(trained, text=tmp_path / "raw.txt")
    assert {row.measure for row in comparison.retention} == {"agreement"}
    assert comparison.largest_loss == 0
    assert comparison.after.size_bytes < comparison.before.size_bytes
    assert b"zolpidem" not in trained.to_bytes()


def test_a_package_requires_the_plugin_and_the_runtime(optimized_folder):
    meta = get_meta(optimized_folder, spacy.util.load_meta(optimized_folder / "meta.json"))
    names = {spacy.util.split_requirement(entry)[0] for entry in meta["requirements"]}
    assert {name.replace("_", "-") for name in names} >= {"onnxruntime", "spacy-crup"}


def test_the_checksum_covers_the_graph(optimized, component):
    pipe = optimized.get_pipe(component)
    saved = pipe.to_bytes()
    assert b"MatMulIntegerToFloat" in saved
    with pytest.raises(CrupError, match="intact copy"):
        pipe.from_bytes(saved.replace(b"MatMulIntegerToFloat", b"MatMulIntegerToFloaT", 1))


def test_loading_replaces_either_kind_of_encoder_by_the_other(trained, optimized, component):
    pipes = [nlp.get_pipe(component) for nlp in (trained, optimized)]
    kinds = [type(pipe.model.encoder) for pipe in pipes]
    saved = [pipe.to_bytes() for pipe in pipes]
    for pipe, data in zip(pipes, reversed(saved), strict=True):
        pipe.from_bytes(data)
    assert [type(pipe.model.encoder) for pipe in pipes] == kinds[::-1]


def test_other_depths_than_it_was_optimized_for_are_refused(optimized_folder, component):
    changed = {f"components.{component}.model.encoder.depths": [0.0, 0.5, 1.0]}
    with pytest.raises(CrupError, match="optimized for other depths"):
        spacy.load(optimized_folder, config=changed)


def test_it_learns_another_label_and_stays_optimized(optimized, gold):
    spacy_crup.learn(optimized, toy_docs(optimized.vocab, 60, ["DRUG"], seed=3), measure=False)
    drugs = toy_docs(optimized.vocab, 30, ["DRUG"], seed=4)
    assert spacy_crup.evaluate(optimized, drugs).micro.f1 > 0.9
    assert spacy_crup.evaluate(optimized, gold).micro.f1 > 0.9
    with pytest.raises(CrupError, match="optimized already"):
        spacy_crup.optimize(optimized)


def test_trained_layers_are_kept_and_cannot_be_trained_further(tiny_encoder, gold):
    def config(trained_depth):
        settings = {"model": {"encoder": {"trained_depth": trained_depth}}}
        return {"components": {"crup_ner": settings}, **QUICK}

    nlp = spacy.blank("en")
    spacy_crup.learn(nlp, gold, encoder=tiny_encoder, config=config(0.5), measure=False)
    assert spacy_crup.optimize(nlp, text=gold).changed_sentences <= 2
    drugs = toy_docs(nlp.vocab, 10, ["DRUG"])
    with pytest.raises(CrupError, match="Learn from the pipeline that it was made from"):
        spacy_crup.learn(nlp, drugs, component="crup_ner", measure=False)
    spacy_crup.learn(nlp, drugs, config=config(0.0), measure=False)
    assert "DRUG" in nlp.get_pipe("crup_ner").labels


def test_an_imported_classifier_agrees_with_itself(tmp_path, gold):
    save_model(tmp_path, tags=["O", "B-PER", "I-PER"])
    nlp = spacy_crup.load(tmp_path)
    before = annotate(nlp, [doc.text for doc in gold])
    spacy_crup.optimize(nlp)
    after = annotate(nlp, [doc.text for doc in gold])
    assert sum(map(bool, before)) > 30
    assert sum(one == other for one, other in zip(before, after, strict=True)) >= 34


def test_a_refusal_changes_nothing(tmp_path, trained):
    save_model(tmp_path, "albert", tags=["O", "B-PER", "I-PER"])
    trained.add_pipe("fscil_crf_ner", "second", source=spacy_crup.load(tmp_path))
    before = trained.to_bytes()
    with pytest.raises(CrupError, match="its type is albert"):
        spacy_crup.optimize(trained)
    assert trained.to_bytes() == before


def test_there_must_be_something_to_optimize():
    nlp = spacy.blank("en")
    nlp.add_pipe("crup_ner")
    with pytest.raises(CrupError, match="nothing to optimize"):
        spacy_crup.optimize(nlp)
    with pytest.raises(CrupError, match=r"spacy_crup\.load"):
        spacy_crup.optimize("a/folder")


def test_optimizing_needs_onnx_and_running_only_the_runtime(trained, optimized_folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(CrupError, match=r"spacy-crup\[onnx\]"):
        spacy_crup.optimize(trained)
    assert spacy.load(optimized_folder)("Alice took aspirin in Paris .").ents
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(CrupError, match="needs onnxruntime"):
        spacy.load(optimized_folder)


def test_rules_survive(trained_folders):
    nlp = spacy.load(trained_folders["linear_ner"])
    spacy_crup.learn(nlp, rules=["took"], labels=["VERB"], measure=False)
    spacy_crup.optimize(nlp)
    assert entities(nlp("Alice took it .")) == [("Alice", "PER"), ("took", "VERB")]
