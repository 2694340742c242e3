"""Every verb works by characters, on a model that finds its entities inside tokens."""

import json
from copy import deepcopy

import pytest
import spacy
from spacy.tokens import DocBin
from spacy.training import Example

import spacy_crup
from spacy_crup.annotations import mentions_of, rejected_entities, unknown_tokens
from spacy_crup.corpus import read_corpus
from spacy_crup.scoring import Counts
from spacy_crup.workflow.learn import measuring
from spacy_crup.workflow.learn.spelling import Speller
from tests.support.reports import rows_of
from tests.support.tiny import entities, toy_docs
from tests.support.training import teach
from tests.workflow.distill.conftest import BRIEF

TEXT = "Chen took aspirin+today in Oslo ."


def row(text, *names, label="DRUG", **more):
    starts = [text.index(name) for name in names]
    spans = zip(starts, names, strict=True)
    spans = [{"start": start, "end": start + len(name), "label": label} for start, name in spans]
    return {"text": text, "spans": spans, **more}


def glued(count, seed):
    """Toy sentences in which each DRUG is a part of a token."""
    for doc in toy_docs(spacy.vocab.Vocab(), count, ["DRUG"], seed=seed):
        names, text = {span.text for span in doc.ents}, doc.text
        for name in names:
            text = text.replace(name, f"{name}+today")
        yield row(text, *names)


def write(path, rows):
    path.write_text("".join(json.dumps(one) + "\n" for one in rows))
    return path


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return write(tmp_path_factory.mktemp("glued") / "train.jsonl", glued(80, seed=0))


@pytest.fixture(scope="module")
def report_and_model(examples, tiny_encoder):
    nlp = spacy.blank("xx")
    return teach(nlp, examples, encoder=tiny_encoder, measure=True), nlp


@pytest.fixture
def nlp(report_and_model):
    return report_and_model[1]


def test_a_label_whose_mentions_all_cut_tokens_is_learned_and_measured(report_and_model):
    report, nlp = report_and_model
    assert "cuts-token" not in [problem.kind for problem in report.problems]
    assert report.comparison.new_labels["DRUG"].scores.f1 > 0.9
    assert entities(nlp(TEXT)) == [("aspirin", "DRUG")]


@pytest.mark.parametrize(
    ("gold", "counts"),
    [
        (row(TEXT, "aspirin"), Counts(1, 0, 0)),
        (row(TEXT, "today"), Counts(0, 1, 1)),
        (row(TEXT, "aspirin+today"), Counts(0, 1, 1)),
        (row(TEXT, "today", answer="accept", _view_id="ner"), Counts(0, 0, 1)),
    ],
)
def test_every_scorer_judges_the_parts_of_a_token(nlp, tmp_path, gold, counts):
    spacy_crup.convert(write(tmp_path / "gold.jsonl", [gold]), path := tmp_path / "gold.spacy")
    assert spacy_crup.evaluate(nlp, path).micro == counts
    [doc] = read_corpus(path, nlp).docs
    scores = nlp.evaluate([Example(nlp.make_doc(TEXT), doc)])
    assert scores["ents_f"] == scores["ents_annotated_f"] == counts.f1
    new = spacy_crup.compare(spacy.blank("xx"), nlp, path).new_labels["DRUG"]
    assert new.scores == counts


def test_the_rest_of_a_cut_token_is_known_unless_the_data_leaves_it_open(nlp, tmp_path):
    open_ended = row("a b+c", "b", "c", answer="accept", _view_id="ner_manual")
    open_ended["spans"][1]["answer"] = "ignore"
    rows = [row("x+y", "x"), row("y+z", "y", answer="accept", _view_id="ner"), open_ended]
    docs = read_corpus(write(tmp_path / "gold.jsonl", rows), nlp).docs
    assert [[token.text for token in unknown_tokens(doc)] for doc in docs] == [[], ["y+z"], ["b+c"]]


def test_a_rejection_inside_a_token_is_kept_scored_and_taught(nlp, tmp_path):
    rejected = row(TEXT, "aspirin", label="drug", answer="reject", _view_id="ner")
    spacy_crup.convert(write(tmp_path / "no.jsonl", [rejected]), path := tmp_path / "no.spacy")
    [doc] = Speller(nlp).corpus(read_corpus(path, nlp)).docs
    assert rejected_entities(doc) == [(10, 17, "DRUG")]
    assert spacy_crup.evaluate(nlp, [doc], labels=["DRUG"]).micro == Counts(0, 1, 0)
    nlp.to_disk(tmp_path / "model")
    teach(corrected := spacy.load(tmp_path / "model"), path)
    assert not corrected(TEXT).ents


def test_a_long_example_keeps_its_mentions_when_it_is_cut_short(nlp, tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "_CHECKED_WORDS", 2)
    path = write(tmp_path / "long.jsonl", [row("a b+c d+e f g+h", "c d", "g")])
    short = measuring._shortened(measuring.Annotation(read_corpus(path, nlp).docs[0], ["DRUG"]))
    assert (short.doc.text.strip(), short.entities) == ("a b+c d+e", {(4, 7, "DRUG")})


def test_apply_splits_given_tokens_and_joins_pieces(nlp, tmp_path, monkeypatch):
    DocBin(docs=[nlp.make_doc(TEXT)]).to_disk(tmp_path / "tokens.spacy")
    spacy_crup.apply(nlp, tmp_path / "tokens.spacy", tmp_path / "out.jsonl")
    [span] = json.loads((tmp_path / "out.jsonl").read_text())["spans"]
    assert TEXT[span["start"] : span["end"]] == "aspirin" and span["score"] > 0

    monkeypatch.setattr(nlp, "max_length", len(TEXT) + 2)
    long = write(tmp_path / "long.jsonl", [{"text": f"{TEXT}\n\n{TEXT}"}])
    spacy_crup.apply(nlp, long, tmp_path / "out.spacy")
    [doc] = DocBin().from_disk(tmp_path / "out.spacy").get_docs(nlp.vocab)
    assert [doc.text[start:end] for start, end, _ in mentions_of(doc)] == ["aspirin"] * 2
    assert [span.text for span in doc.spans["crup_entities"]] == ["aspirin"] * 2


def test_a_suggestion_brings_the_tokens_that_prodigy_needs(nlp, tmp_path):
    [record] = spacy_crup.suggest(nlp, [TEXT])
    [span] = record["spans"]
    [token] = record["tokens"][span["token_start"] : span["token_end"] + 1]
    assert (token["text"], token["start"], token["end"]) == ("aspirin", span["start"], span["end"])
    answered = write(tmp_path / "answered.jsonl", [record | {"answer": "accept"}])
    assert spacy_crup.evaluate(nlp, answered).micro == Counts(1, 0, 0)


def test_a_student_that_is_alone_gets_a_finer_tokenizer(nlp, examples, tmp_path):
    made = spacy_crup.distill(nlp, examples, config=BRIEF)
    made.nlp.to_disk(tmp_path)
    assert entities(spacy.load(tmp_path)(TEXT)) == [("aspirin", "DRUG")]
    assert rows_of(made.comparison)["DRUG"].after.f1 > 0.9
    assert len(nlp.make_doc("aspirin+today")) == 1


@pytest.fixture
def teacher(nlp):
    (teacher := deepcopy(nlp)).add_pipe("sentencizer", first=True)
    return teacher


def test_beside_other_components_a_student_cuts_only_markup(teacher, examples, tmp_path):
    made = spacy_crup.distill(teacher, examples, config=BRIEF, measure=False)
    made.nlp.to_disk(tmp_path)
    student = spacy.load(tmp_path)
    assert entities(student(TEXT)) == [("aspirin", "DRUG")]
    assert "retokenize = false" in made.warnings[-1]
    prose = 'He said: "No (not 1,000) mp3 files, e.g. in C++, at 10:30 on node.js/R&D :-)"'
    assert [*map(str, student(prose))] == [*map(str, teacher.make_doc(prose))]
    assert "aspirin" not in (tmp_path / "vocab" / "strings.json").read_text()


def test_text_without_entities_in_markup_leaves_the_tokenizer_alone(teacher):
    docs = [*toy_docs(teacher.vocab, 20, []), teacher.make_doc("nothing <b>happened</b> today .")]
    config = {"distill": BRIEF["distill"] | {"min_steps": 1}}
    gold = toy_docs(teacher.vocab, 20, ["DRUG"])
    made = spacy_crup.distill(teacher, docs, gold=gold, config=config, measure=False)
    assert len(made.nlp("aspirin+today")) == 1


def test_distill_can_keep_the_tokens_and_says_what_that_loses(teacher, examples):
    config = {"distill": BRIEF["distill"] | {"min_steps": 1, "retokenize": False}}
    with pytest.raises(spacy_crup.CrupError, match="DRUG always cuts a token"):
        spacy_crup.distill(teacher, examples, config=config)
    made = spacy_crup.distill(
        teacher, examples, gold=toy_docs(teacher.vocab, 20, ["DRUG"]), config=config
    )
    assert len(made.nlp("aspirin+today")) == 1
    assert "the mentions that cut one" in made.warnings[-1]
    assert rows_of(made.comparison)["DRUG"].after.recall == 0
