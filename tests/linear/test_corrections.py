"""An earlier recognizer's labels can be corrected, carved up and edited."""

import random

import pytest
import spacy
from spacy.util import fix_random_seed, minibatch

import spacy_crup
from spacy_crup import CrupError
from tests.support.tiny import COMPONENTS, entities, toy_docs, toy_examples
from tests.support.training import OLD_ENTITIES, SENTENCE, marked, predictions, teach, toy_texts


@pytest.fixture(scope="module")
def stock_folder(tmp_path_factory):
    fix_random_seed(0)
    nlp = spacy.blank("xx")
    small = {"width": 32, "depth": 1, "embed_size": 300}
    nlp.add_pipe("ner", config={"model": {"tok2vec": small}})
    examples = toy_examples(nlp, 160, ["PER", "LOC"])
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for batch in minibatch(random.Random(0).choices(examples, k=480), 8):
        nlp.update(batch, sgd=optimizer)
    assert entities(nlp(SENTENCE)) == OLD_ENTITIES
    nlp.to_disk(folder := tmp_path_factory.mktemp("stock"))
    return folder


@pytest.fixture
def stock(stock_folder):
    return spacy.load(stock_folder)


@pytest.fixture
def correct(stock, tiny_encoder):
    def run(*texts, **options):
        docs = [marked(stock.vocab, text) for text in texts]
        return teach(stock, docs, schedule={}, encoder=tiny_encoder, **options)

    return run


def without(word, nlp):
    texts = [text for text in toy_texts(60) if word not in text]
    return [entities(doc) for doc in nlp.pipe(texts)]


def test_a_miss_is_mended_and_the_rest_stays(stock, correct, tmp_path):
    before, weights = without("shop", stock), stock.get_pipe("ner").model.to_bytes()
    assert not correct("nothing happened at the shop/LOC today .").problems
    stock.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert entities(nlp("nothing happened at the shop today .")) == [("shop", "LOC")]
    assert without("shop", nlp) == before
    assert nlp.get_pipe("ner").model.to_bytes() == weights
    # An entity that the correction leaves alone is still the stock recognizer's.
    assert [spacy_crup.confidence(entity) for entity in nlp(SENTENCE).ents] == [None, None]


def test_corrections_in_both_directions_add_up(stock, correct):
    correct("yesterday Chen flew to Peru .", labels=["LOC"])
    correct("Alice/PER took codeine in Oslo/PER .")
    correct("nothing happened at the_shop/LOC today .")
    assert entities(stock("yesterday Chen flew to Peru .")) == [("Chen", "PER")]
    assert entities(stock("Alice took codeine in Oslo .")) == [("Alice", "PER"), ("Oslo", "PER")]
    assert entities(stock("nothing happened at the shop today .")) == [("the shop", "LOC")]
    assert entities(stock("we gave Farah some insulin today .")) == [("Farah", "PER")]


def test_a_text_without_spans_corrects_the_one_label_that_it_can_mean(stock, correct):
    with pytest.raises(CrupError, match=r"finds LOC, PER in it.*--labels LOC"):
        correct("yesterday Chen flew to Peru .")
    assert correct("the shop in Peru sells codeine .").mentions == {"LOC": 0}
    assert not stock("the shop in Peru sells codeine .").ents


def test_a_text_without_spans_corrects_an_added_label_and_spares_the_stock_ones(
    stock, correct, tiny_encoder
):
    teach(stock, "DRUG", encoder=tiny_encoder)
    assert ("aspirin", "DRUG") in entities(stock(SENTENCE))
    assert correct(SENTENCE).mentions == {"DRUG": 0}
    assert entities(stock(SENTENCE)) == OLD_ENTITIES
    assert ("insulin", "DRUG") in entities(stock("we gave Farah some insulin today ."))


def test_a_stock_label_wins_back_what_an_added_one_took(stock, correct, tiny_encoder):
    teach(stock, "DRUG", encoder=tiny_encoder)
    correct("we gave Farah/PER some codeine/PER today .")
    assert entities(stock("we gave Farah some codeine today .")) == [
        ("Farah", "PER"),
        ("codeine", "PER"),
    ]


def test_a_correction_never_drops_a_ruler_s_entity(stock, correct):
    stock.add_pipe("entity_ruler", before="ner").add_patterns([{"label": "LOC", "pattern": "Peru"}])
    correct("the shop in Peru sells codeine .", labels=["LOC"])
    assert entities(stock("the shop in Peru sells codeine .")) == [("Peru", "LOC")]


def cities(vocab):
    docs = toy_docs(vocab, 60, ["LOC"])
    for doc in docs:
        doc.ents = [
            doc.char_span(e.start_char, e.end_char, "CITY") for e in doc.ents if e.text != "Peru"
        ]
    return docs


@pytest.mark.parametrize("base", ["stock", *COMPONENTS])
def test_a_child_label_takes_only_its_parent_s_entities(
    base, stock, trained_folders, tiny_encoder, tmp_path
):
    nlp = stock if base == "stock" else spacy.load(trained_folders[base])
    before = [entities(doc) for doc in nlp.pipe(toy_texts(60))]
    report = spacy_crup.learn(nlp, cities(nlp.vocab), parent="LOC", encoder=tiny_encoder)
    assert report.comparison.largest_loss == 0
    spacy_crup.rename_label(nlp, "LOC", "PLACE")
    nlp.to_disk(tmp_path)
    after = [entities(doc) for doc in spacy.load(tmp_path).pipe(toy_texts(60))]
    assert after == [
        [
            (text, label if label != "LOC" else "PLACE" if text == "Peru" else "CITY")
            for text, label in own
        ]
        for own in before
    ]
    with pytest.raises(CrupError, match="CITY is found among the entities of PLACE"):
        spacy_crup.remove_labels(nlp, ["PLACE"])


def test_from_needs_an_old_parent_and_a_new_child(stock_folder, tiny_encoder, cli, tmp_path):
    (data := tmp_path / "data.txt").write_text("in O\nOslo B-LOC\n")
    learn = ("learn", stock_folder, data, "--encoder", tiny_encoder, "-o", tmp_path / "out")
    for parent, message in (("GPE", "The choices are: LOC, PER"), ("PER", "has LOC already")):
        status, _, errors = cli(*learn, "--from", parent)
        assert status == 1 and message in errors


def test_stock_labels_are_edited_without_an_encoder(stock_folder, cli, tmp_path):
    def edited(base, name, *arguments):
        status, _, errors = cli("labels", name, base, *arguments, "-o", tmp_path / name)
        assert status == 0, errors
        return entities(spacy.load(tmp_path / name)(SENTENCE))

    renamed = edited(stock_folder, "rename", "LOC", "PLACE")
    assert renamed == [("Dara Okafor", "PER"), ("Oslo", "PLACE")]
    merged = edited(tmp_path / "rename", "merge", "PER", "PLACE", "--into", "NAME")
    assert merged == [("Dara Okafor", "NAME"), ("Oslo", "NAME")]
    assert edited(tmp_path / "rename", "remove", "PLACE") == [("Dara Okafor", "PER")]
    assert spacy.load(tmp_path / "remove").pipe_names == ["ner", "crup_label_map"]
    assert "PLACE" in cli("labels", "list", tmp_path / "rename")[1]


def test_corrections_follow_a_label_through_its_edits(stock, correct):
    correct("the shop in Peru sells codeine .", labels=["LOC"])
    correct("we gave Chen some insulin today .", labels=["PER"])
    before = predictions(stock)
    spacy_crup.merge_labels(stock, ["PER", "LOC"], into="NAME")
    assert not stock("the shop in Peru sells codeine .").ents
    assert not stock("we gave Chen some insulin today .").ents
    assert sum(map(len, predictions(stock))) == pytest.approx(sum(map(len, before)), abs=3)
    correct("nothing happened at the shop/NAME today .")
    assert entities(stock("nothing happened at the shop today .")) == [("shop", "NAME")]
    spacy_crup.remove_labels(stock, ["NAME"])
    assert not any(predictions(stock))


def test_stock_entities_survive_whitespace_and_long_documents(stock, correct):
    text = "  ".join(toy_texts(400)).replace("Dara Okafor", "Dara\nOkafor").replace("shop", "Oslo")
    before = entities(stock(text))
    correct("we gave Chen/PER some insulin today .", "the shop in Peru/LOC sells codeine .")
    assert len(stock(text)) > 3000 and entities(stock(text)) == before


def test_a_paper_s_component_is_corrected_by_a_linear_ner_on_its_own_encoder(trained_paper, paper):
    weights, text = trained_paper.get_pipe(paper).to_bytes(), "the shop in Peru sells codeine ."
    before = without("Peru", trained_paper)
    report = spacy_crup.learn(trained_paper, [marked(trained_paper.vocab, text)], measure=False)
    assert (report.component, report.mentions) == ("linear_ner", {"LOC": 0})
    assert not trained_paper(text).ents
    assert without("Peru", trained_paper) == before
    assert trained_paper.get_pipe(paper).to_bytes() == weights
