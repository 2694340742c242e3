"""Starting a label again, and labels that differ from a known one only in their spelling."""

import json

import pytest
import spacy
from spacy.tokens import Span

import spacy_crup
from spacy_crup import CrupError
from spacy_crup.annotations import REJECTED_KEY, entities_of, unsought_labels
from spacy_crup.corpus import read_corpus
from spacy_crup.workflow.learn.spelling import Speller
from tests.support.tiny import entities, save_model, toy_docs, write_columns
from tests.support.training import SENTENCE, learned, marked, predictions, roughly, teach

WRONG = ["we gave Alice the shop/{0} .", "nothing happened at the shop/{0} today/{0} ."]


def docs_of(nlp, texts, label=""):
    return [marked(nlp.vocab, text.format(label)) for text in texts]


@pytest.fixture(scope="module")
def with_drug(tiny_encoder, tmp_path_factory):
    nlp = spacy_crup.load("blank:xx")
    teach(nlp, "DRUG", encoder=tiny_encoder)
    nlp.to_disk(folder := tmp_path_factory.mktemp("drug"))
    return folder


@pytest.fixture
def nlp(with_drug):
    return spacy.load(with_drug)


def test_afresh_equals_the_right_data_alone_and_reports_against_what_was(nlp):
    right = predictions(nlp)
    (first,) = spacy_crup.list_labels(nlp)
    teach(nlp, docs_of(nlp, WRONG, "DRUG"))
    spacy_crup.set_threshold(nlp, "DRUG", 0.01)
    dev = toy_docs(nlp.vocab, 20, ["DRUG"], seed=3)
    spoiled = spacy_crup.evaluate(nlp, dev).micro.f1
    report = teach(nlp, "DRUG", afresh=True, dev=dev, measure=True)
    reported = report.comparison.new_labels["DRUG"]
    assert reported.f1_before == spoiled < reported.scores.f1
    (info,) = spacy_crup.list_labels(nlp)
    assert (info.threshold, info.step, info.mentions) == (0.01, 3, first.mentions)
    del nlp.get_pipe("linear_ner").thresholds["DRUG"]
    assert predictions(nlp) == roughly(right)


def test_afresh_keeps_a_labels_parent_and_its_children(nlp):
    texts = ["Chen took codeine/OPIOID in Oslo .", "Chen took aspirin in Oslo ."]
    teach(nlp, docs_of(nlp, texts), parent="DRUG")
    teach(nlp, docs_of(nlp, texts), afresh=True)
    teach(nlp, "DRUG", afresh=True)
    assert nlp.get_pipe("linear_ner").table.child_labels == {"OPIOID": "DRUG"}
    assert entities(nlp("Chen took codeine in Oslo .")) == [("codeine", "OPIOID")]
    with pytest.raises(CrupError, match="keeps a label's parent"):
        teach(nlp, docs_of(nlp, ["aspirin/DRUG or insulin/HORMONE"]), parent="DRUG", afresh=True)


@pytest.mark.usefixtures("brief_ordinary_text")
def test_afresh_forgets_only_the_corrections_of_a_stock_label(stock, tiny_encoder):
    nlp, twice = spacy.load(stock), spacy.load(stock)
    right = docs_of(nlp, ["Chen took aspirin/LOC in Oslo/LOC ."])
    teach(nlp, right, encoder=tiny_encoder)
    teach(twice, docs_of(twice, WRONG, "LOC"), encoder=tiny_encoder)
    teach(twice, right, afresh=True)
    assert predictions(twice) == roughly(predictions(nlp))
    assert ("Oslo", "LOC") in entities(twice(SENTENCE))


def test_afresh_is_undone_if_it_fails(nlp):
    def interrupt(stage, done, total):
        if stage == "Training":
            raise KeyboardInterrupt

    before = learned(nlp.get_pipe("linear_ner"))
    with pytest.raises(KeyboardInterrupt):
        teach(nlp, "DRUG", afresh=True, on_progress=interrupt)
    with pytest.raises(CrupError, match="no mention to learn it from again"):
        teach(nlp, docs_of(nlp, ["the shop"]), labels=["DRUG"], afresh=True)
    assert learned(nlp.get_pipe("linear_ner")) == before


def test_afresh_keeps_an_imported_label_and_refuses_one_that_a_paper_learned(tmp_path):
    save_model(tmp_path, tags=["O", "B-PER", "I-PER"])
    nlp = spacy_crup.import_classifier(str(tmp_path), lang="xx")
    (imported,) = nlp.pipe_names
    docs = docs_of(nlp, ["we gave Alice/PER the shop/LOC ."])
    teach(nlp, docs, labels=["LOC"], schedule={"epochs": 1})
    with pytest.raises(CrupError, match=f"LOC cannot start afresh: '{imported}'"):
        spacy_crup.learn(nlp, docs, afresh=True, measure=False)
    assert nlp.pipe_names == [imported]
    spacy_crup.learn(nlp, docs, labels=["PER"], afresh=True, measure=False)
    assert nlp.get_pipe(imported).labels == ("PER", "LOC")


def test_the_command_starts_a_respelled_label_afresh(nlp, with_drug, cli, tmp_path):
    data = write_columns(tmp_path / "data.txt", docs_of(nlp, WRONG, "drug"))
    status, _, errors = cli("learn", with_drug, data, "--afresh", "-o", tmp_path / "new")
    assert status == 0 and "'drug' was read as the pipeline's DRUG" in " ".join(errors.split())
    (info,) = spacy_crup.list_labels(spacy.load(tmp_path / "new"))
    assert (info.label, info.mentions) == ("DRUG", 3)


def test_data_labels_terms_and_dev_are_all_respelled(nlp):
    docs, dev = (docs_of(nlp, ["we gave Chen codeine/{} ."], name) for name in ("drug", "Drug"))
    terms = [{"label": label, "pattern": "aspirin"} for label in ("d_rug", "DRUG")]
    dev += docs_of(nlp, ["Chen took insulin/Drug ."])
    report = teach(nlp, docs, labels=["DR UG"], terms=terms, dev=dev, measure=True)
    assert nlp.get_pipe("linear_ner").labels == ("DRUG",)
    assert (report.mentions, report.terms) == ({"DRUG": 1}, {"DRUG": 1})
    assert [problem.kind for problem in report.problems].count("respelled-label") == 4
    assert "Drug" not in json.dumps(report.comparison.to_dict())
    assert entities(docs[0]) == [("codeine", "drug")]


def test_files_with_different_spellings_are_annotated_for_one_label(nlp, tmp_path):
    paths = [tmp_path / f"{number}.jsonl" for number in range(3)]
    for path, label, end in zip(paths, ["drug", "DRUG", "DOSE"], [4, 7, 7], strict=True):
        spans = [{"start": 0, "end": end, "label": label}]
        path.write_text(json.dumps({"text": f"codeine {path.stem}", "spans": spans}))
    corpus = read_corpus(paths, nlp)
    corpus.docs[0].spans[REJECTED_KEY] = [Span(corpus.docs[0], 1, 2, "drug")]
    spelled = Speller(nlp).corpus(corpus)
    assert [entities_of(doc)[0].label for doc in spelled.docs] == ["DRUG", "DRUG", "DOSE"]
    assert list(map(unsought_labels, spelled.docs)) == [{"DOSE"}, {"DOSE"}, {"DRUG"}]
    assert spelled.docs[0].spans[REJECTED_KEY][0].label_ == "DRUG"
    assert entities_of(corpus.docs[0])[0].label == "drug"
    assert "similar-labels" not in [problem.kind for problem in spelled.problems]


def test_a_label_that_resembles_a_stock_one_is_new_with_a_warning(stock, tiny_encoder):
    nlp = spacy.load(stock)
    report = teach(nlp, docs_of(nlp, WRONG, "loc"), encoder=tiny_encoder)
    assert nlp.get_pipe("linear_ner").labels == ("loc",)
    assert "beside the pipeline's LOC" in report.problems[0].cause
