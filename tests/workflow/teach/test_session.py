"""Questions, answers and relearning, without a page."""

import json
import re

import pytest
import spacy

from spacy_crup import CrupError
from spacy_crup.annotations import Entity
from spacy_crup.corpus import read_corpus
from spacy_crup.workflow.teach import AlreadyAnswered
from spacy_crup.workflow.teach.answers import Answer
from tests.support.tiny import MENTIONS, entities, toy_docs, write_columns
from tests.support.training import ALL_ENTITIES, SENTENCE, toy_texts, worst_f1


def drugs_in(text):
    matches = re.finditer("|".join(MENTIONS["DRUG"]), text)
    return [Entity(*match.span(), "DRUG") for match in matches]


def answer(session, count=1):
    texts = []
    for _ in range(count):
        texts.append(session.question().text)
        session.answer(texts[-1], drugs_in(texts[-1]))
    return texts


def marked(question):
    return [question.text[start:end] for start, end, _ in question.marks]


def test_answers_teach_a_label_from_nothing(start, tmp_path):
    session = start(toy_texts(200))
    session.relearn()
    assert marked(session.look_at(SENTENCE)) == []
    with pytest.raises(CrupError, match="nothing to learn yet"):
        session.finish()
    # Doubt alone need not lead to the one name of two words.
    session.answer(typed := "Chen took folic acid", drugs_in(typed))
    for _ in range(4):
        answer(session, 8)
        session.relearn()
    assert marked(session.look_at(SENTENCE)) == ["aspirin"]
    progress = session.progress()
    assert (progress.answered, progress.learned, len(progress.right)) == (33, 33, 32)
    assert not all(progress.right[:8]) and all(progress.right[-4:])
    assert {find.text for find in progress.finds} == set(MENTIONS["DRUG"])

    nlp, report = session.finish(measure=False)
    assert worst_f1(nlp, "DRUG") > 0.9
    assert report.mentions == {"DRUG": progress.mentions}


def test_an_answer_that_was_nested_by_hand_is_shown_flat_and_kept_whole(start, tmp_path):
    text, labels = "Chen took aspirin", ("DRUG", "ORDER")
    outer, inner = Entity(5, 17, "ORDER"), Entity(10, 17, "DRUG")
    (path := tmp_path / "answers.jsonl").write_text(Answer(text, labels, (outer, inner)).line)
    session = start(labels=labels)
    assert session.relearn()
    assert session.look_at(text).marks == (outer,)
    session.answer(text, [wider := Entity(0, 17, "ORDER")], replace=True)
    assert Answer.from_line(path.read_bytes()).entities == (wider, inner)


def test_a_mark_inside_a_token_is_taught_and_guessed_exactly(start):
    session, text = start(["a"]), "Chen took <b>aspirin</b>"
    session.answer(text, drugs_in(text))
    session.relearn()
    assert marked(session.look_at(text)) == ["aspirin"]
    assert "aspirin" in marked(session.look_at(f"{text} today"))


def test_terms_give_the_first_question_before_anything_is_learned(start):
    assert marked(start(terms=["Codeine"]).question()) == ["codeine"]


def test_an_earlier_result_keeps_its_labels_and_saves_no_raw_word(start, trained_folders, tmp_path):
    examples = write_columns(tmp_path / "drugs.conll", toy_docs(spacy.Vocab(), 40, ["DRUG"]))
    texts = [*toy_texts(40), "zygomorphic words"]
    session = start(texts, base=trained_folders["fscil_crf_ner"], examples=[examples])
    session.relearn()
    session.check_old_labels()
    assert marked(session.look_at(SENTENCE)) == ["aspirin"]
    assert session.progress().old_labels.status == "held"
    nlp, _ = session.finish(measure=False)
    assert "zygomorphic" not in nlp.vocab.strings
    assert entities(nlp(SENTENCE)) == ALL_ENTITIES


def test_it_says_when_the_new_label_takes_an_old_one(start, trained_folders):
    session = start(base=trained_folders["fscil_crf_ner"], labels=["CITY"])
    for text in dict.fromkeys(toy_texts(40)):
        matches = re.finditer("|".join(MENTIONS["LOC"]), text.strip())
        session.answer(text, [Entity(*match.span(), "CITY") for match in matches])
    session.relearn()
    session.check_old_labels()
    old = session.progress().old_labels
    assert old.status == "harmed" and old.sentence.startswith("CITY took")


def test_a_known_label_is_guessed_at_once(start, trained_folders):
    session = start(base=trained_folders["crup_ner"], labels=["LOC"])
    session.relearn()
    assert marked(session.look_at(SENTENCE)) == ["Oslo"]


def test_each_answer_is_on_disk_as_learn_reads_it(start, tmp_path):
    session, text = start(), "😀 خذ aspirin\u2028اليوم"
    session.answer(text, drugs_in(text))
    session.answer("nothing here", [])
    session.answer("skip me", None)
    docs = read_corpus(tmp_path / "answers.jsonl", spacy.blank("xx")).docs
    assert [(doc.text, entities(doc)) for doc in docs] == [
        (text, [("aspirin", "DRUG")]),
        ("nothing here", []),
    ]


def test_a_restart_loses_nothing_and_asks_nothing_twice(start):
    texts = [f"{word} aspirin" for word in "abcdef"]
    first = start(texts)
    asked = answer(first, 3)
    first.answer(skipped := first.question().text, None)
    first.close()
    second = start(texts, seed=1)
    assert (second.progress().answered, second.progress().skipped) == (3, 1)
    assert sorted([*asked, skipped, *answer(second, 2)]) == texts
    assert second.question() is None


def test_the_question_stays_until_it_is_answered(start):
    session = start(terms=["aspirin"])
    question = session.question()
    session.answer("we took insulin", drugs_in("we took insulin"))
    session.relearn()
    assert session.question() == question
    assert session.progress().right == []
    answer(session)
    with pytest.raises(AlreadyAnswered):
        session.answer(question.text, [])


def test_undo_brings_back_the_text_as_it_was_left_and_unlearns_it(start, tmp_path):
    session = start(["we took aspirin"])
    answer(session)
    session.relearn()
    session.undo()
    assert marked(session.question()) == ["aspirin"]
    assert (tmp_path / "answers.jsonl").read_text() == ""
    session.relearn()
    assert marked(session.look_at("we took aspirin")) == []
    with pytest.raises(CrupError, match="no answer to undo"):
        session.undo()
    answer(session)
    assert session.progress().right == [False]


def test_undoing_a_changed_answer_restores_the_earlier_one(start):
    session = start(["we took aspirin"])
    (text,) = answer(session)
    session.answer(text, [], replace=True)
    assert (session.progress().answered, session.progress().mentions) == (1, 0)
    session.undo()
    assert (session.progress().answered, session.progress().mentions) == (1, 1)


def test_search_puts_whole_words_first_and_answered_passages_last(start):
    session = start(["a method", "some METH (1)", "meth again", "nothing"])
    session.answer("meth again", [])
    hits = session.search("meth").hits
    assert [(hit.before, hit.found, hit.answered) for hit in hits] == [
        ("some ", "METH", False),
        ("a ", "meth", False),
        ("", "meth", True),
    ]
    assert session.search("meth  (").total == 1


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ([(0, 2, "PER")], "not one of the labels"),
        ([(0, 1, "DRUG")], "whole words"),
        ([(8, 7, "DRUG")], "whole words"),
        ([(0, 7, "DRUG"), (3, 15, "DRUG")], "overlap"),
    ],
)
def test_bad_marks_are_refused(start, tmp_path, marks, message):
    with pytest.raises(CrupError, match=message):
        start(["a"]).answer("we took aspirin", [Entity(*mark) for mark in marks])
    assert not (tmp_path / "answers.jsonl").exists()


def test_an_answers_file_that_cannot_be_used_is_left_as_it_is(start, tmp_path):
    session, path = start(["a"]), tmp_path / "answers.jsonl"
    answer(session)
    with pytest.raises(CrupError, match="Another `teach` is writing"):
        start(["a"])
    session.close()
    with pytest.raises(CrupError, match="line 1: This answer is about 'DRUG', and not 'DOSE'"):
        start(["a"], labels=["DOSE"])
    path.write_text(content := path.read_text() + json.dumps({"text": "b"}))
    with pytest.raises(CrupError, match="line 2: This is not an answer"):
        start(["a"])
    assert path.read_text() == content


def test_an_answer_that_cannot_be_written_is_not_taken(start, tmp_path):
    session = start(["a", "b"])
    question = session.question()
    (tmp_path / ".answers.jsonl.partial").mkdir()
    with pytest.raises(CrupError, match="Could not write"):
        answer(session)
    assert session.question() == question and session.progress().answered == 0
