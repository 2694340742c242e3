"""Entities inside tokens and between cells, in all three components."""

import json
from itertools import product

import pytest
import spacy
import torch
from spacy.tokens import Doc

import spacy_crup
from spacy_crup.pipeline.joints import joint_scores, note_habits
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.words import Joint
from tests.support.tiny import entities
from tests.support.training import teach


def test_a_mention_scores_the_joints_at_its_edges_and_those_that_it_crosses():
    joints = torch.tensor([Joint.STOP, Joint.LINK, Joint.DIGIT, Joint.MARK, Joint.CELL, Joint.LINK])
    scores = joint_scores(joints, LabelTable(["A"], link_score=-2.0), [0])[:, 0]
    edges = [0, -2, -30, 0, 0, -2, 0]
    for start, end in product(range(6), range(7)):
        if start < end:
            total = scores[start, 0] + scores[start + 1 : end, 1].sum()
            assert total == edges[start] + edges[end] - (start < 3 < end) - 30 * (start < 4 < end)


@pytest.mark.parametrize(
    ("joint", "mention"),
    [(Joint.DIGIT, (1, 2, "A")), (Joint.MARK, (0, 2, "A")), (Joint.CELL, (0, 2, "A"))],
)
def test_one_example_lets_its_label_alone_cut_a_code_or_cross_a_mark_or_cell(joint, mention):
    table, joints = LabelTable(["A", "B"]), [Joint.STOP, joint]
    note_habits(table, joints, mention)
    own, other = joint_scores(torch.tensor(joints), table, [0, 1]).unbind(dim=1)
    assert not own.any()
    assert other.any()


def test_only_the_tokens_that_hold_an_entity_are_split(shared):
    tokens = ["yesterday", "Alice", "flew", "to", "Oslo.", "x=1"]
    doc = shared(Doc(shared.vocab, words=tokens, tags=list("abcdef")))
    assert entities(doc)[:2] == [("Alice", "PER"), ("Oslo", "LOC")]
    assert [token.text for token in doc][:6] == [*tokens[:4], "Oslo", "."]
    assert [token.tag_ for token in doc][:4] == list("abcd")
    assert doc.text == " ".join(tokens) + " "


@pytest.mark.parametrize("between", ["\t", " | ", "\n- ", "\n\n"])
def test_no_entity_crosses_a_cell(shared, between):
    assert ("Dara Okafor", "PER") in entities(shared("yesterday Dara Okafor flew to Oslo ."))
    doc = shared(f"yesterday Dara{between}Okafor flew to Oslo .")
    assert not [span for span in doc.spans["crup_entities"] if between in span.text]


def test_a_name_that_a_line_s_end_breaks_is_found_whole(shared):
    doc = shared("yesterday Dara\nOkafor flew to Kyo-\nto .")
    assert entities(doc) == [("Dara\nOkafor", "PER"), ("Kyo-\nto", "LOC")]
    assert spacy_crup.confidence(doc.ents[1]) > 0.5


def test_gold_inside_a_token_is_taught(component, tiny_encoder, tmp_path):
    path, spans = tmp_path / "data.jsonl", [{"start": 13, "end": 14, "label": "VERSION"}]
    texts = map("{} sells shop{} .".format, ["we", "in", "to", "at"] * 9, sorted("123456789" * 4))
    path.write_text("\n".join(json.dumps({"text": text, "spans": spans}) for text in texts))
    nlp = spacy.blank("xx")
    teach(nlp, path, component=component, encoder=tiny_encoder)
    assert entities(nlp("we sells shop7 .")) == [("7", "VERSION")]
