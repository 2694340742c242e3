"""Questions, answers and relearning, without a page."""

import re

import pytest
import spacy

from spacy_crup import CrupError
from spacy_crup.annotations import Entity, mentions_of
from spacy_crup.corpus import read_corpus
from spacy_crup.workflow.teach import AlreadyAnswered
from tests.support.tiny import MENTIONS, entities, toy_docs, write_columns
from tests.support.training import ALL_ENTITIES, SENTENCE, toy_texts, worst_f1


def drugs_in(text, kind="DRUG", label="DRUG"):
    return [Entity(*match.span(), label) for match in re.finditer("|".join(MENTIONS[kind]), text)]


def answer(session, count=1):
    texts = []
    for _ in range(count):
        texts.append(session.asked())
        session.answer(texts[-1], drugs_in(texts[-1]))
    return texts


def marked(session, text=None):
    question = session.look_at(text or session.asked())
    return [question.text[start:end] for start, end, _ in question.marks]


def catch_up(session):
    while session.relearn() or session.reread() or session.review():
        pass


def measure(session):
    lesson = session.lesson_to_measure()
    session.record(lesson, lesson.learn()[1].comparison)
    return session.progress()


def test_answers_teach_a_label_from_nothing(start):
    session = start(toy_texts(200))
    catch_up(session)
    assert marked(session, SENTENCE) == []
    with pytest.raises(CrupError, match="nothing to learn yet"):
        session.lesson()
    # Doubt alone need not lead to the one name of two words.
    session.answer(typed := "Chen took folic acid", drugs_in(typed))
    for _ in range(4):
        answer(session, 8)
        catch_up(session)
    assert marked(session, SENTENCE) == ["aspirin"]
    progress = session.progress()
    assert (progress.answered, progress.learned, progress.disagreements) == (33, 33, [])
    assert {find.text for find in progress.finds} == set(MENTIONS["DRUG"])
    assert {hit.found for hit in session.search("Aspirin", label="DRUG").hits} == {"aspirin"}
    assert [(one.text, one.status) for one in session.explain(SENTENCE)] == [("aspirin", "entity")]

    nlp, report = session.lesson().learn(measure=False)
    assert worst_f1(nlp, "DRUG") > 0.9
    assert report.mentions == {"DRUG": progress.mentions}


@pytest.mark.parametrize("base", ["blank:xx", "linear_ner", "crup_ner"])
def test_the_guesses_are_those_of_the_saved_model(start, trained_folders, base):
    """The answers are few and partly wrong, so that the model has many close calls."""
    session = start(toy_texts(200), base=trained_folders.get(base, base), terms=["codeine"])
    for number, text in enumerate(answered := [*dict.fromkeys(toy_texts(8))]):
        session.answer(text, drugs_in(text, "DRUG" if number % 3 else "LOC"))
        session.relearn()
    nlp, _ = session.lesson().learn(measure=False)
    texts = set(toy_texts(300)).difference(answered)
    saved = [[e.text for e in nlp(text.strip()).ents if e.label_ == "DRUG"] for text in texts]
    assert [marked(session, text) for text in texts] == saved
    assert any(saved)


def test_nested_marks_are_learned_and_guessed(start):
    session = start(labels=("DRUG", "ORDER"))

    def marks(text):
        drugs = drugs_in(text)
        return drugs + [Entity(text.rfind(" ", 0, a - 1) + 1, b, "ORDER") for a, b, _ in drugs]

    for text in dict.fromkeys(toy_texts(40)):
        session.answer(text, marks(text))
    session.relearn()
    assert marked(session, SENTENCE) == ["took aspirin", "aspirin"]
    nlp, _ = session.lesson().learn(measure=False)
    assert sorted(mentions_of(nlp(SENTENCE))) == sorted(marks(SENTENCE))


def test_a_mark_inside_a_token_is_taught_and_guessed_exactly(start):
    session, text = start(["a"]), "Chen took <b>aspirin</b>"
    session.answer(text, drugs_in(text))
    session.relearn()
    assert marked(session, text) == ["aspirin"]
    assert "aspirin" in marked(session, f"{text} today")


def test_terms_give_the_first_question_before_anything_is_learned(start):
    assert marked(start(terms=["Codeine"])) == ["codeine"]


def test_an_earlier_result_keeps_its_labels_and_saves_no_raw_word(start, trained_folders, tmp_path):
    examples = write_columns(tmp_path / "drugs.conll", toy_docs(spacy.Vocab(), 40, ["DRUG"]))
    texts = [*toy_texts(40), "zygomorphic words"]
    session = start(texts, base=trained_folders["fscil_crf_ner"], examples=[examples])
    session.relearn()
    assert marked(session, SENTENCE) == ["aspirin"]
    nlp, _ = session.lesson().learn(measure=False)
    assert b"zygomorphic" not in nlp.to_bytes()
    assert entities(nlp(SENTENCE)) == ALL_ENTITIES


def test_the_outlook_is_measured_now_and_then_and_its_curve_outlives_a_restart(start):
    session = start(toy_texts(200), terms=["aspirin"])
    answer(session, 4)
    catch_up(session)
    assert session.lesson_to_measure() is None
    for _ in range(2):
        answer(session, 10)
        catch_up(session)
        progress = measure(session)
    recall = progress.outlook.scores["DRUG"].recall
    assert recall.low < recall.value <= recall.high and recall.value > 0.5
    assert [count for count, _ in progress.curve] == [14, 24]
    assert session.lesson_to_measure() is None
    assert start().progress().curve == progress.curve


def test_it_says_when_the_new_label_takes_an_old_one(start, trained_folders):
    session = start(base=trained_folders["fscil_crf_ner"], labels=["CITY"])
    for text in dict.fromkeys(toy_texts(40)):
        session.answer(text, drugs_in(text, "LOC", "CITY"))
    session.relearn()
    outlook = measure(session).outlook
    assert outlook.status == "damaged" and outlook.reason.startswith("CITY took")


def test_it_lists_the_answers_that_the_model_disagrees_with(start):
    session = start(toy_texts(200), terms=["aspirin"])
    for text in dict.fromkeys(toy_texts(60)):
        session.answer(text, drugs_in(text))
    session.answer(slip := "we gave Chen some aspirin today", [])
    catch_up(session)
    (one,) = session.progress().disagreements
    assert (one.text, one.missed, one.added) == (slip, [], ["aspirin"])
    session.answer(slip, drugs_in(slip), seen=session.look_at(slip).answer.line)
    assert session.progress().disagreements == []


def test_a_known_label_is_guessed_at_once(start, trained_folders):
    session = start(base=trained_folders["crup_ner"], labels=["LOC"])
    session.relearn()
    assert marked(session, SENTENCE) == ["Oslo"]
    with pytest.raises(CrupError, match="Write that in place of loc"):
        start(base=trained_folders["crup_ner"], labels=["loc"])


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


def test_a_restart_goes_on_with_the_unfinished_edit_and_asks_nothing_twice(start):
    texts = [f"{word} aspirin" for word in "abcdef"]
    first = start(texts)
    asked = answer(first, 3)
    first.answer(skipped := first.asked(), None)
    first.edit(edited := first.asked(), [Entity(0, 1, "DRUG")])
    second = start(texts, seed=1)
    assert (second.progress().answered, second.progress().skipped) == (3, 1)
    assert (second.asked(), marked(second)) == (edited, [edited[0]])
    assert sorted([*asked, skipped, *answer(second, 2)]) == texts
    assert second.asked() is None


def test_the_question_stays_until_it_is_answered_and_its_guess_follows_the_model(start):
    session = start(["we took insulin today"])
    assert marked(session) == []
    session.answer("we took insulin", drugs_in("we took insulin"))
    session.relearn()
    assert session.asked() == "we took insulin today"
    assert "insulin" in marked(session)


def test_an_answer_from_a_tab_that_fell_behind_becomes_a_draft(start):
    session = start(["we took aspirin"])
    (text,) = answer(session)
    session.answer(text, drugs_in(text))  # The same answer again is no conflict.
    with pytest.raises(AlreadyAnswered):
        session.answer(text, [Entity(0, 2, "DRUG")])
    assert marked(session, text) == ["we"]
    assert session.accepted[0].entities == tuple(drugs_in(text))


def test_undo_asks_the_text_again_as_it_was_left_and_unlearns_it(start, tmp_path):
    session = start(["we took aspirin"])
    answer(session)
    session.relearn()
    session.undo()
    assert marked(session) == ["aspirin"]
    assert (tmp_path / "answers.jsonl").read_text() == ""
    session.relearn()
    assert marked(session, "they took aspirin") == []
    with pytest.raises(CrupError, match="nothing to undo"):
        session.undo()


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


def test_search_has_pages_and_overlooks_accents_and_quotes(start):
    forms = ["l\u2019\xe9t\xe9", "L'ETE", "l'e\u0301te\u0301"]
    session = start([f"{number} {form}" for number in range(5) for form in forms])
    hits = [hit for shown in (0, 12) for hit in session.search("l'\xe8te", shown=shown).hits]
    assert len({hit.text for hit in hits}) == len(hits) == 15
    assert {hit.found for hit in hits} == set(forms)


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
