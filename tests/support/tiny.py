"""Tiny encoders made on the spot, and a toy language for them to learn."""

import json
import random
import string
from pathlib import Path

import spacy
import torch
import transformers
from spacy.tokens import Doc, Span
from spacy.training import Example
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

PAPERS = ("crup_ner", "fscil_crf_ner")
COMPONENTS = ("linear_ner", *PAPERS)

MENTIONS = {
    "PER": ["Alice", "Bruno", "Chen", "Dara Okafor", "Emil Novak", "Farah"],
    "LOC": ["Paris", "Lagos", "Oslo", "San Remo", "Kyoto", "Peru"],
    "DRUG": ["aspirin", "ibuprofen", "folic acid", "codeine", "insulin"],
}
TEMPLATES = [
    "{PER} took {DRUG} in {LOC} .",
    "yesterday {PER} flew to {LOC} .",
    "the shop in {LOC} sells {DRUG} .",
    "we gave {PER} some {DRUG} today .",
    "nothing happened at the shop today .",
    "{LOC} is far from {LOC} , said {PER} .",
]
_TEXTS = [*TEMPLATES, *(mention for group in MENTIONS.values() for mention in group)]
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "intermediate_size": 48,
    "max_position_embeddings": 66,
}


def toy_docs(vocab, count, labels, seed=0):
    """Sentences that mention every kind of entity, annotated for `labels` only."""
    generator = random.Random(seed)
    docs = []
    for _ in range(count):
        words, spans = [], []
        for part in generator.choice(TEMPLATES).split():
            label = part.strip("{}")
            mention = generator.choice(MENTIONS[label]).split() if label != part else [part]
            if label in labels:
                spans.append((len(words), len(words) + len(mention), label))
            words += mention
        doc = Doc(vocab, words=words)
        doc.set_ents([Span(doc, *span) for span in spans])
        docs.append(doc)
    return docs


def toy_examples(nlp, count, labels, seed=0):
    docs = toy_docs(nlp.vocab, count, labels, seed)
    return [Example(Doc(nlp.vocab, words=[token.text for token in doc]), doc) for doc in docs]


def write_columns(path, docs):
    tagged = (
        "".join(f"{t.text} {t.ent_iob_}{'-' * bool(t.ent_type_)}{t.ent_type_}\n" for t in doc)
        for doc in docs
    )
    path.write_text("\n".join(tagged), encoding="utf-8")
    return path


def blank_with(component, encoder, *, lang="en", model=None, encoder_settings=None, **settings):
    """A blank pipeline with one of our components, not yet initialized."""
    nlp = spacy.blank(lang)
    model = {**(model or {}), "encoder": {"name": str(encoder), **(encoder_settings or {})}}
    nlp.add_pipe(component, config={"model": model, **prior_of(encoder), **settings})
    return nlp


def prior_of(encoder):
    """The setting for the prior that lies beside a tiny encoder's weights, if one does."""
    path = Path(encoder or "", "prior.safetensors")
    return {"prior": str(path)} if path.exists() else {}


def entities(doc):
    return [(entity.text, entity.label_) for entity in doc.ents]


def make_tokenizer(family):
    if family in ("roberta", "modernbert"):
        trained = Tokenizer(models.BPE())
        trained.pre_tokenizer = pre_tokenizers.ByteLevel()
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            special_tokens=special, initial_alphabet=alphabet, show_progress=False
        )
        trained.train_from_iterator(_TEXTS, trainer)
        merges = [tuple(pair) for pair in json.loads(trained.to_str())["model"]["merges"]]
        return transformers.RobertaTokenizer(vocab=trained.get_vocab(), merges=merges)
    words = sorted({word for text in _TEXTS for word in text.split()})
    if family == "xlm-roberta":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *string.ascii_letters, "<mask>"]
        pieces += ["▁" + word for word in words]
        return transformers.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    letters = string.ascii_letters + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters]
    pieces = dict.fromkeys(pieces + ["##" + letter for letter in letters])
    vocab = {piece: index for index, piece in enumerate(pieces)}
    return transformers.BertTokenizer(vocab=vocab, do_lower_case=False)


def save_model(folder, family="bert", *, tags=None, dtype=torch.float32, word_scale=1.0):
    """Save a random encoder, or a token classifier if `tags` names its classes, and return it.

    A large `word_scale` makes words stand out from positions, so that few steps teach a label.
    """
    tokenizer = make_tokenizer(family)
    sizes = SIZES | {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    if family == "distilbert":
        sizes["hidden_dim"] = sizes.pop("intermediate_size")
    if family == "deberta-v2":
        sizes["conv_kernel_size"] = 3  # As in its released checkpoints.
    config = transformers.AutoConfig.for_model(family, **sizes)
    kind = transformers.AutoModel
    if tags is not None:
        config.id2label = dict(enumerate(tags))
        config.label2id = {tag: index for index, tag in enumerate(tags)}
        kind = transformers.AutoModelForTokenClassification
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = kind.from_config(config).to(dtype).eval()
    model.get_input_embeddings().weight.data *= word_scale
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model
