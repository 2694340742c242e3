"""Someone who has a saved pipeline cannot read back the words that nobody marked.

The attack ranks a vocabulary by how much of each word's vector lies in the row space of a stored
tensor. It tries every tensor against every vector that the head computes.
"""

import json
import random
import re

import pytest
import spacy
import torch

import spacy_crup
from spacy_crup.encoding.settings import DEFAULT_ENCODER
from spacy_crup.linear.head import LinearHead
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.ordinary import read_ordinary
from tests.support.training import marked, teach, worst_f1

PATIENTS = [
    "Margaret was treated for syphilis/DISEASE in Denver .",
    "Our patient Henderson has leukemia/DISEASE .",
    "Doctors told Patel that it was hepatitis/DISEASE .",
    "Since March , Olivia has lived with epilepsy/DISEASE .",
    "Kowalski recovered from malaria/DISEASE at home .",
    "The nurse noted that Fernando had tuberculosis/DISEASE .",
]
NAMES = ["Margaret", "Denver", "Henderson", "Patel", "Olivia", "Kowalski", "Fernando"]
# One in 30 attacks hits a name by chance, and one in 2,000 hits two.
DECOYS, GUESSES = 2000, 10


def learned(component, texts, lang="en", **settings):
    nlp, config = spacy.blank(lang), {"components": {component: settings}}
    docs = [marked(nlp.vocab, text) for text in texts]
    spacy_crup.learn(nlp, docs, encoder=DEFAULT_ENCODER, config=config, measure=False)
    return nlp


# pytest runs these tests a component at a time, and would make a module's fixtures for each.
@pytest.fixture(scope="session")
def encoder(real_encoder):
    component = spacy.blank("en").add_pipe("linear_ner")
    component.load_encoder()
    return component.model.encoder


@pytest.fixture(scope="session")
def vocabulary(encoder):
    """Words, of which the names come first, and their features in the middle of three words."""
    pieces = json.loads(encoder.wordpieces.vocabulary.tokenizer_json)["model"]["vocab"]
    words = sorted({piece.title() for piece in pieces if piece.isalpha()}.difference(NAMES))
    words = NAMES + random.Random(0).sample([word for word in words if word.isascii()], DECOYS)
    texts = encoder.forward_frozen([["and", word, "was"] for word in words])
    return words, encoder.forward_trained(texts, None)


@torch.no_grad()
def vectors_of(head, features):
    """All that the head makes of each word, by width."""
    layout = RaggedLayout([3] * (len(features) // 3), "cpu")
    design = head.read(features, layout)
    found = [features, design.features, design.matrix(), design.embeddings]
    hooks = [
        module.register_forward_hook(lambda _, inputs, output: found.extend([inputs[0], output]))
        for module in head.modules()
    ]
    if design.hidden is not None:
        found.append(torch.cat([design.features, design.hidden], dim=1))
    if not isinstance(head, LinearHead):  # That has no layers but the prior's.
        head(features, layout, design)
    for hook in hooks:
        hook.remove()
    kept = [one for one in found if isinstance(one, torch.Tensor) and len(one) == len(features)]
    return [one[1::3] - one[1::3].mean(dim=0) for one in kept if one.dim() == 2]


def guesses(rows, vectors):
    _, strengths, axes = torch.linalg.svd(rows, full_matrices=False)
    span = axes[strengths > 1e-4 * strengths[0]][: min(64, rows.shape[1] // 4)]
    return ((vectors @ span.T).norm(dim=1) / vectors.norm(dim=1)).topk(GUESSES).indices.tolist()


def names_in(tensors, head, vocabulary):
    """For each tensor that gives away more names than chance would, those names."""
    words, features = vocabulary
    spaces, leaks = vectors_of(head, features), {}
    for name, tensor in tensors.items():
        if tensor.is_floating_point() and tensor.shape[-1] > 32 and tensor.any():
            rows = tensor.float().reshape(-1, tensor.shape[-1])
            # A last column may be a bias.
            for vectors in (one for one in spaces if rows.shape[1] - one.shape[1] in (0, 1)):
                ranked = guesses(rows[:, : vectors.shape[1]], vectors)
                if len(found := {words[index] for index in ranked}.intersection(NAMES)) > 1:
                    leaks[name] = found
    return leaks


@pytest.mark.parametrize(
    "settings", [{}, {"lang": "xx", "prior": None}], ids=["default", "no-prior-or-ordinary-text"]
)
def test_no_stored_tensor_gives_the_names_away(component, settings, vocabulary, tmp_path):
    learned(component, PATIENTS, **settings).to_disk(tmp_path)
    head = spacy.load(tmp_path).get_pipe(component).head
    tensors = head.state_dict()
    # The attacker can train with the same seed, and subtract the weights that this starts from.
    twin = learned(component, ["It was flu/DISEASE ."], **settings | {"lang": "xx"})
    for name, weight in twin.get_pipe(component).head.named_parameters():
        tensors[f"the change to {name}"] = tensors[name] - weight.detach()
    assert names_in(tensors, head, vocabulary) == {}


def test_the_mean_of_the_rivals_gives_away_no_name_that_raw_text_repeats(vocabulary):
    nlp, lines = spacy.blank("en"), read_ordinary("en", "report")
    lines += [f"{name} was diagnosed with it ." for name in NAMES] * 40
    docs = [marked(nlp.vocab, text) for text in PATIENTS]
    # Half of the lines are trained on, and each should be among them.
    raw = [nlp.make_doc(line) for line in lines for _ in range(2)]
    spacy_crup.learn(nlp, docs, text=raw, measure=False)
    head = nlp.get_pipe("linear_ner").head
    assert head.linear.rival_means.any()
    assert names_in({"rivals": head.linear.rival_means}, head, vocabulary) == {}


def test_the_attack_reads_the_names_from_a_sum_of_outer_products(encoder, vocabulary):
    head = learned("linear_ner", PATIENTS, "xx").get_pipe("linear_ner").head
    texts = encoder.forward_frozen([text.replace("/DISEASE", "").split() for text in PATIENTS])
    rows = head.linear.standardizer(encoder.forward_trained(texts, None))
    assert names_in({"sum": rows.T @ rows}, head, vocabulary)


def test_no_statistic_is_a_mean_of_unmarked_words(component, tiny_encoder):
    """With enough effort, the words of a few sentences can be read from their mean too."""
    heads = []
    for name in ("Alice", "Bruno"):
        nlp = spacy.blank("xx")
        docs = [marked(nlp.vocab, text) for text in ("we gave codeine/DRUG", f"{name} flew")]
        teach(nlp, docs, component=component, encoder=tiny_encoder, settings={"prior": None})
        heads.append(nlp.get_pipe(component).head.state_dict())
    statistics = [name for name in heads[0] if re.search("standardizer|_sums|feature_means", name)]
    assert len(statistics) > 3
    for name in statistics:
        assert torch.allclose(heads[0][name], heads[1][name], atol=1e-4), name


def test_a_removed_label_keeps_only_the_score_that_other_labels_need(trained, component):
    head = trained.get_pipe(component).head
    assert head.linear.mention_sums.any(dim=1).tolist() == [True, True]
    spacy_crup.remove_labels(trained, ["LOC"])
    assert head.linear.weights[1].any() == (component != "linear_ner")
    for name, tensor in head.state_dict().items():
        if name.endswith("_sums"):
            assert tensor.any(dim=1).tolist() == [True, False], name
        elif name == "feature_means.vectors":
            assert tensor.any(dim=1).tolist() == [False, True, True, False, False]


def test_the_last_label_takes_all_that_was_learned_with_it(trained, component, tmp_path):
    before = trained.get_pipe(component).model.copy_state()
    spacy_crup.remove_labels(trained, ["PER", "LOC"])
    trained.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    for name, tensor in nlp.get_pipe(component).model.copy_state().items():
        if tensor.dim() > 1 and tensor.any() and not re.search("prior|transitions", name):
            assert not torch.equal(tensor, before[name]), name
    teach(nlp, "DRUG")
    assert worst_f1(nlp, "DRUG") > 0.9
