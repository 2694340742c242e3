from itertools import pairwise

import pytest
import spacy
from spacy.tokens import Doc

from benchmarks import tasks
from benchmarks.dataset import Dataset, count_mentions, masked
from benchmarks.recipe import Recipe
from spacy_crup import CrupError
from tests.support.tiny import MENTIONS, entities, toy_docs

VOCAB = spacy.blank("en").vocab
LABELS = list(MENTIONS)


def tagged(*labels):
    return Doc(VOCAB, words=["x", *labels], ents=["O", *(f"B-{label}" for label in labels)])


def write_words(path, words, tag):
    path.write_text("".join(f"{word} {tag}\nand O\n\n" for word in words))


def test_latin_orders_vary_each_types_place_and_predecessor():
    orders = tasks.latin_orders(list("ABCD"), 4)
    assert orders[0] == list("ABCD")
    assert all(set(column) == set("ABCD") for column in zip(*orders, strict=True))
    assert len({pair for order in orders for pair in pairwise(order)}) == 12
    with pytest.raises(CrupError, match="4 orders, not 5"):
        tasks.latin_orders(list("ABCD"), 5)


@pytest.mark.parametrize("deal", [tasks.random_slices, tasks.greedy_slices])
def test_slices_are_disjoint_equal_and_complete(deal):
    docs = toy_docs(VOCAB, 61, LABELS)
    slices = deal(docs, LABELS).values()
    assert sorted(id(doc) for part in slices for doc in part) == sorted(map(id, docs))
    assert sorted(map(len, slices)) == [20, 20, 21]


def test_a_greedy_slice_is_that_of_the_rarest_type_with_room():
    docs = [tagged(), *(tagged("A", "B") for _ in range(4)), tagged("A")]
    assert tasks.greedy_slices(docs, ["A", "B"]) == {"A": [docs[0], *docs[4:]], "B": docs[1:4]}


def test_a_holding_slice_has_only_docs_with_its_type_and_the_smallest_is_filled():
    docs = [tagged(), tagged("A"), tagged("A", "B"), tagged("C"), tagged("A", "B")]
    assert tasks.holding_slices(docs, ["B", "A"]) == {"A": [docs[1], docs[4]], "B": [docs[2]]}


def test_shots_count_mentions_and_start_with_the_rarest_type():
    pool = [tagged("A"), tagged(), tagged("A", "A", "B"), tagged("B"), tagged("A")]
    assert tasks.draw_shots(pool, ["A", "B"], 2) == pool[2:4]
    assert tasks.first_mentions(pool, ["A"], 2) == pool[:3]
    with pytest.raises(CrupError, match="3 mentions of B: there are only 2"):
        tasks.draw_shots(pool, ["A", "B"], 3)


def test_masking_makes_other_types_outside_and_spares_the_original():
    doc = tagged("A", "B")
    (copy,) = masked([doc], ["B"])
    assert [token.ent_iob_ for token in copy] == ["O", "O", "B"]
    assert entities(doc) == [("A", "A"), ("B", "B")]


def test_without_a_dev_file_part_of_the_training_file_is_held_out(tmp_path):
    write_words(tmp_path / "drugs_training.txt", [f"w{n}" for n in range(50)], "B-A")
    dataset = Dataset(tmp_path)
    dev, rest = dataset.scored("dev"), dataset.training(beside_dev=True)
    assert len(dev) == 10
    assert len({doc.text for doc in dev + rest}) == len(dev + rest) == 50
    assert len(dataset.training(beside_dev=False)) == 50
    with pytest.raises(CrupError, match="needs one test file"):
        dataset.scored("test")


def test_a_resplit_corpus_gets_its_negatives_back_and_loses_its_overlap(tmp_path):
    write_words(tmp_path / "train.txt", ["a", "b", "c"], "person-actor")
    write_words(tmp_path / "test.txt", ["c", "d"], "person-author")
    write_words(tmp_path / "no_entity.txt", [f"w{n}" for n in range(10)], "O")
    Dataset(tmp_path).convert(tmp_path / "converted")
    for folder in (tmp_path, tmp_path / "converted"):
        dataset = Dataset(folder, coarse=True)
        training, test = dataset.training(beside_dev=False), dataset.scored("test")
        assert (len(training), count_mentions(training)) == (10, {"person": 3})
        assert (len(test), [doc[0].text for doc in test if doc.ents]) == (3, ["d"])


def test_settings_change_by_dotted_keys():
    changes = ["model.encoder.trained_depth=0.5", "path_count=5", "learn.epochs=2"]
    recipe = Recipe(component="fscil_crf_ner").changed(changes)
    assert recipe.settings["model"] == {"encoder": {"trained_depth": 0.5}}
    assert recipe.settings["path_count"] == 5
    assert recipe.learn_settings.epochs == 2


@pytest.mark.parametrize(
    "change", ["epochs", "model.widht=3", "a.b=1", "learn.epocs=2", "learn.epochs=0"]
)
def test_bad_settings_are_refused(change):
    with pytest.raises(CrupError):
        Recipe().changed([change])
