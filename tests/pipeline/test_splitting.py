"""Splitting changes the tokens that it is asked to, and nothing else."""

import random

import numpy
import pytest
from spacy.tokens import Doc, DocBin, Span, SpanGroup
from spacy.vocab import Vocab

from spacy_crup.annotations import AnchoredGroup
from spacy_crup.pipeline.splitting import split_tokens

WORDS = ["Django</b", "a+b", "x", "New York", "typhoid.[2", "\n\n", "  ", "é-ü  z ", "SPM8"]


def random_doc(chance):
    count = chance.randint(1, 9)
    words, spaces = chance.choices(WORDS, k=count), chance.choices([True, False], k=count)
    fields = {}
    if chance.random() < 0.7:
        heads, start = [], 0
        for index in range(count):
            start = index if chance.random() < 0.3 else start
            heads.append(chance.randint(start, max(start, index - 1)))
        if chance.random() < 0.5:
            heads = [count - 1 - head for head in reversed(heads)]
        fields = {name: [f"{name}{at}" for at in range(count)] for name in ("tags", "lemmas")}
        fields |= {"heads": heads, "deps": chance.choices(["nsubj", "obj"], k=count)}
        fields |= {"pos": ["NOUN"] * count, "morphs": ["Number=Sing"] * count}
    elif chance.random() < 0.5:
        fields = {"sent_starts": [True, *chance.choices([True, False], k=count - 1)]}
    doc = Doc(Vocab(), words=words, spaces=spaces, **fields)
    edges = sorted(chance.choices(range(count + 1), k=4))
    entity = Span(doc, *edges[:2], "A", kb_id="Q1", span_id="one")
    entities = [entity] if len(entity) else []
    doc.set_ents(entities, blocked=[doc[edges[1] : edges[2]]], missing=[doc[edges[2] : edges[3]]])
    doc.spans["plain"] = SpanGroup(doc, name="other", spans=[*entities, doc[:]], attrs={"a": 1})
    doc.spans["anchored"] = AnchoredGroup(doc, name="anchored", spans=entities, attrs={"b": 2})
    doc.tensor = numpy.arange(count, dtype="float32")[:, None]
    doc.cats, doc.user_data["note"] = {"good": 1.0}, "kept"
    return doc


def by_characters(doc):
    def extents(spans):
        return [(one.start_char, one.end_char, one.label_, one.kb_id_, one.id_) for one in spans]

    groups = {key: (group.name, group.attrs, extents(group)) for key, group in doc.spans.items()}
    sentences = extents(doc.sents) if doc.has_annotation("SENT_START") else None
    return doc.text, extents(doc.ents), groups, sentences, doc.cats, doc.user_data


@pytest.mark.parametrize("seed", range(5))
def test_all_else_stays_on_its_characters(seed):
    chance = random.Random(seed)
    for _ in range(40):
        doc = random_doc(chance)
        before = doc.copy()
        offsets = chance.choices(range(len(doc.text) + 1), k=chance.randint(0, 8))
        split_tokens(doc, offsets)

        edges = {edge for token in doc for edge in (token.idx, token.idx + len(token))}
        assert edges | {len(doc.text)} >= set(offsets)
        [loaded] = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(Vocab())
        assert by_characters(doc) == by_characters(before)
        assert by_characters(loaded)[:4] == by_characters(before)[:4]
        assert by_characters(Doc(Vocab()).from_bytes(doc.to_bytes())) == by_characters(before)
        for old in before:
            parts = doc.char_span(old.idx, old.idx + len(old))
            assert doc.tensor[parts.start : parts.end, 0].tolist() == [old.i] * len(parts)
            later = "I" if old.ent_type else old.ent_iob_
            assert [part.ent_iob_ for part in parts] == [old.ent_iob_, *[later] * (len(parts) - 1)]
            assert all(bool(part.pos) == bool(part.lemma) == bool(old.pos) for part in parts)
            if old.dep:
                [main] = [part for part in parts if part.head == part or part.head not in parts]
                assert (main.dep, doc.tensor[main.head.i, 0]) == (old.dep, old.head.i)
            if not any(old.idx < offset < old.idx + len(old) for offset in offsets):
                names = ("text", "tag", "pos", "lemma", "norm", "dep", "is_sent_start")
                assert all(getattr(parts[0], name) == getattr(old, name) for name in names)
                assert str(parts[0].morph) == str(old.morph)


def test_a_space_in_a_merged_token_becomes_no_token():
    doc = Doc(Vocab(), words=["in New York now"], spaces=[False])
    split_tokens(doc, [3, 11])
    assert [token.text_with_ws for token in doc] == ["in ", "New York ", "now"]


def test_groups_survive_merges_before_and_after():
    doc = Doc(Vocab(), words=["a", "b", "c+d", "e"])
    doc.spans["stale"] = [doc[3:]]
    doc.spans["ours"] = AnchoredGroup(doc, name="ours", spans=[doc[2:3]])
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    split_tokens(doc, [5])
    assert [span.text for span in doc.spans["ours"]] == ["c+d"]
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[1:3])
    assert [span.text for span in doc.spans["ours"]] == ["c+d"]
