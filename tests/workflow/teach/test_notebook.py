"""The user's work on disk."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_crup import CrupError
from spacy_crup.annotations import Entity
from spacy_crup.workflow.teach import Notebook

LABELS = ["DRUG"]
FIRST, SECOND = (Entity(0, 1, "DRUG"),), (Entity(2, 3, "DRUG"),)
TEXTS, MARKS = st.sampled_from(["a b", "c d"]), st.sampled_from([(), FIRST, SECOND])
ACTIONS = st.one_of(
    st.tuples(st.just("edit"), TEXTS, MARKS), st.tuples(st.just("answer"), TEXTS, st.none() | MARKS)
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.jsonl"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(ACTIONS, max_size=8))
def test_undo_leads_back_through_every_set_of_answers_across_restarts(tmp_path_factory, actions):
    path, history = tmp_path_factory.mktemp("notebook") / "answers.jsonl", []
    for name, *arguments in actions:
        with Notebook(path, LABELS) as notebook:
            before, steps = [*notebook.answers.values()], len(notebook.work.steps)
            getattr(notebook, name)(*arguments)
            history += [before] * (len(notebook.work.steps) - steps)
    for answers in reversed(history):
        with Notebook(path, LABELS) as notebook:
            notebook.undo()
            assert [*notebook.answers.values()] == answers


def test_undoing_a_changed_answer_keeps_both_versions(path):
    with Notebook(path, LABELS) as notebook:
        notebook.answer("a b", FIRST)
        notebook.answer("a b", SECOND)
    with Notebook(path, LABELS) as notebook:
        notebook.undo()
        assert (notebook.answers["a b"].entities, notebook.work.drafts) == (FIRST, {"a b": SECOND})


def test_undo_takes_back_an_edit_before_the_answer_and_a_skip_keeps_the_edit(path):
    with Notebook(path, LABELS) as notebook:
        notebook.answer("a b", FIRST)
        notebook.edit("c d", FIRST)
        notebook.edit("c d", SECOND)
        notebook.answer("c d", None)
        drafts = [(notebook.undo().kind, notebook.work.drafts.get("c d")) for _ in range(3)]
        assert drafts == [("answer", SECOND), ("edit", FIRST), ("edit", None)]
        assert list(notebook.answers) == ["a b"]


def test_the_answers_of_an_earlier_release_open_and_can_be_undone(path):
    spans, meta = [FIRST[0]._asdict()], {"labels": LABELS, "guess": [[2, 3, "DRUG"]]}
    path.write_text(json.dumps({"text": "a b", "spans": spans, "answer": "accept", "meta": meta}))
    with Notebook(path, LABELS) as notebook:
        assert notebook.answers["a b"].entities == FIRST
        notebook.undo()
        assert (notebook.answers, notebook.work.drafts) == ({}, {"a b": FIRST})


def test_answers_that_were_removed_by_hand_do_not_come_back(path):
    with Notebook(path, LABELS) as notebook:
        notebook.answer("a b", FIRST)
        notebook.answer("a b", SECOND)
    path.unlink()
    with Notebook(path, LABELS) as notebook, pytest.raises(CrupError, match="nothing to undo"):
        notebook.undo()


def test_files_that_cannot_be_used_are_left_as_they_are(path):
    with Notebook(path, LABELS) as notebook:
        notebook.answer("a b", FIRST)
        with pytest.raises(CrupError, match="Another `teach` is writing"):
            Notebook(path, LABELS)
    with pytest.raises(CrupError, match="line 1: This answer is about 'DRUG', and not 'DOSE'"):
        Notebook(path, ["DOSE"])
    line = path.read_text()
    for more, message in [
        (json.dumps({"text": "b"}), "line 2: This is not an answer"),
        (line.replace("accept", "ignore"), "line 2: An earlier line answers the same text"),
    ]:
        path.write_text(line + more)
        with pytest.raises(CrupError, match=message):
            Notebook(path, LABELS)
        assert path.read_text() == line + more
    path.write_text(line)
    path.with_name("answers.work.json").write_text("[]")
    with pytest.raises(CrupError, match=r"work\.json is not as `teach` wrote it"):
        Notebook(path, LABELS)


def test_an_answer_that_cannot_be_written_is_not_taken(path):
    path.with_name(".answers.jsonl.partial").mkdir()
    with Notebook(path, LABELS) as notebook:
        with pytest.raises(CrupError, match="Could not write"):
            notebook.answer("a b", FIRST)
        assert (notebook.answers, notebook.work.steps) == ({}, ())
