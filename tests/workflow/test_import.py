"""Hugging Face token classifiers as a base."""

import pytest
import spacy
import torch
from spacy.vocab import Vocab
from transformers import AutoTokenizer

import spacy_crup
from spacy_crup import CrupError
from tests.support.tiny import save_model, toy_docs
from tests.support.training import QUICK, predictions, teach, worst_f1

IO = ["O", "I-PER", "LOC"]
IOB = ["B-LOC", "I-PER", "O", "B-PER", "I-LOC"]
BIOES = ["O", *(f"{prefix}-{label}" for label in ("PER", "LOC") for prefix in "BIES")]


def save_classifier(folder, family="bert", tags=IOB, **options):
    """A random classifier whose choices are seldom close calls."""
    model = save_model(folder, family, tags=tags, word_scale=10, **options)
    model.classifier.weight.data *= 100
    model.save_pretrained(folder)
    return model.float()


def own_entities(model, tokenizer, words):
    """Each word's best class, by its first piece. An I or E that continues nothing starts one."""
    spaced = [f" {word}" for word in words]
    encoded = tokenizer(spaced, is_split_into_words=True, return_tensors="pt")
    firsts = [encoded.word_ids().index(word) for word in range(len(words))]
    with torch.no_grad():
        classes = model(encoded["input_ids"]).logits[0, firsts].argmax(dim=1).tolist()
    found = []
    for word, tag in enumerate(model.config.id2label[index] for index in classes):
        prefix, _, label = tag.rpartition("-")
        if found and found[-1][1:] == [word, label] and prefix not in ("B", "S"):
            found[-1][1] += 1
        elif tag != "O":
            found.append([word, word + 1, label])
    return found


@pytest.mark.parametrize(
    ("family", "tags", "dtype"),
    [
        ("bert", IO, torch.float32),
        ("bert", BIOES, torch.float32),
        ("bert", IOB, torch.bfloat16),
        *(
            (family, IOB, torch.float32)
            for family in ("distilbert", "roberta", "electra", "deberta-v2", "modernbert", "albert")
        ),
    ],
    ids=lambda value: len(value) if isinstance(value, list) else str(value),
)
def test_an_import_finds_the_original_s_entities_and_reloads(family, tags, dtype, tmp_path):
    model = save_classifier(tmp_path, family, tags, dtype=dtype)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    nlp = spacy_crup.import_classifier(tmp_path, lang="xx")
    ner = nlp.get_pipe("fscil_crf_ner")
    ner.from_bytes(ner.to_bytes())
    assert sorted(ner.labels) == ["LOC", "PER"]

    texts = [[token.text for token in doc] for doc in toy_docs(Vocab(), 12, [])]
    expected = [own_entities(model, tokenizer, words) for words in texts]
    docs = nlp.pipe(map(" ".join, texts))
    assert any(expected)
    assert [[[e.start, e.end, e.label_] for e in doc.ents] for doc in docs] == expected


def test_learn_takes_a_half_precision_classifier_and_spares_its_other_entities(
    tiny_encoder, tmp_path
):
    # Random weights see entities everywhere; a real classifier says O of most words.
    model = save_model(tmp_path / "model", tags=IOB, word_scale=10, dtype=torch.bfloat16)
    model.classifier.weight.data *= 20
    model.classifier.bias.data[IOB.index("O")] = 3
    model.save_pretrained(tmp_path / "model")
    nlp = spacy_crup.load(tmp_path / "model")
    assert any(predictions(nlp))
    data, dev = (toy_docs(nlp.vocab, 50, ["DRUG"], seed) for seed in range(2))
    report = spacy_crup.learn(nlp, data, dev=dev, encoder=tiny_encoder)
    assert nlp.pipe_names == ["fscil_crf_ner", report.component] == ["fscil_crf_ner", "linear_ner"]
    assert worst_f1(nlp, "DRUG") > 0.8
    assert report.comparison.largest_loss < 20
    steps = [(info.label, info.step) for info in spacy_crup.list_labels(nlp)]
    assert steps == [("LOC", 1), ("PER", 1), ("DRUG", 2)]


def test_a_label_without_an_i_class_can_learn_longer_mentions(tmp_path):
    save_model(tmp_path, tags=["O", "B-PER"], word_scale=10)
    nlp = spacy_crup.import_classifier(tmp_path, lang="xx")
    teach(nlp, toy_docs(nlp.vocab, 400, ["PER"]), schedule={**QUICK, "learn_rate": 0.01})
    assert worst_f1(nlp, "PER") > 0.8


def test_a_classifier_that_is_unsure_of_every_word_learns_a_new_label(tmp_path):
    save_model(tmp_path, tags=["O", "B-PER"], word_scale=10)
    nlp = spacy_crup.import_classifier(tmp_path, lang="xx")
    teach(nlp, "DRUG", schedule={**QUICK, "learn_rate": 0.01})
    assert worst_f1(nlp, "DRUG") > 0.8


def test_unnamed_classes_get_an_error_whose_advice_works(cli, tmp_path):
    save_classifier(tmp_path / "model", tags=["LABEL_0", "LABEL_1", "LABEL_2"])
    command = ["import", tmp_path / "model", "--lang", "xx", "--output", tmp_path / "out"]
    status, _, errors = cli(*command)
    assert status == 1
    assert "LABEL_0" in errors
    assert "--tag-names" in errors
    assert "has 3 classes, but 2 names" in cli(*command, "--tag-names", "O,B-X")[2]
    assert cli(*command, "--tag-names", "O, B-X, I-X")[0] == 0
    assert spacy.load(tmp_path / "out").pipe_labels == {"fscil_crf_ner": ["X"]}


def test_a_bare_encoder_is_no_base(tiny_encoder):
    with pytest.raises(CrupError, match=r"not a token classifier.*--encoder"):
        spacy_crup.load(tiny_encoder)
