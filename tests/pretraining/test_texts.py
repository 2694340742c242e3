import random

import pytest
import torch

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import transition_matrix
from spacy_crup.pretraining.episodes import Episodes
from spacy_crup.pretraining.settings import PriorSettings
from spacy_crup.pretraining.texts import sample_texts, with_compounds
from spacy_crup.pretraining.training import episode_loss
from spacy_crup.pretraining.wordnet import WordNet
from spacy_crup.prior.network import EntityPrior

SYNSETS = {"food": None, "sugar": "food", "olive_oil": "food", "animal": None, "duck": "animal"}
PLAIN = {"unquoted_share": 0, "touching_share": 0, "unpunctuated_share": 0}
PLAIN |= {"listing_share": 0, "capitalized_share": 0}


@pytest.fixture(scope="module")
def wordnet(tmp_path_factory):
    """Five nouns in WordNet's format. A duck is also a food, and to duck a common verb."""
    offsets = {name: f"{index:08}" for index, name in enumerate(SYNSETS)}
    senses = {name: [offset] for name, offset in offsets.items()}
    senses["duck"].append(offsets["food"])
    files = {
        "data.noun": [
            f"{offsets[name]} 13 n 01 {name} 0 "
            + (f"001 @ {offsets[parent]} n 0000" if parent else "000")
            + " | a gloss with an @ sign"
            for name, parent in SYNSETS.items()
        ],
        "index.noun": [
            f"{n} n {len(own)} 1 @ {len(own)} 0 {' '.join(own)}" for n, own in senses.items()
        ],
        "index.adj": ["brown a 1 0 1 0 00000009"],
        "index.verb": ["duck v 1 0 1 0 00000009"],
        "index.adv": [],
        "noun.exc": [],
        "cntlist.rev": ["duck%1:05:00:: 1 2", "duck%2:38:00:: 1 5"],
    }
    folder = tmp_path_factory.mktemp("wordnet")
    for name, lines in files.items():
        (folder / name).write_text("\n".join(["  1 The licence", *lines]))
    return WordNet(folder)


def kinds(types):
    return {kind.partition(".")[0] for kind in types}


def sampled(corpus, wordnet, **settings):
    return sample_texts(corpus, wordnet, PriorSettings(**PLAIN | settings), random.Random(0))


def test_terms_get_their_hypernyms_and_doubtful_words_stay_unknown(wordnet):
    words = ["Sugar", "Inc", "adds", "olive", "oils", "and", "brown", "sugar", "to", "duck"]
    (text,) = sampled([(words, [(0, 2, "ORG")])], wordnet)
    assert [
        (text.wording(span), kinds(span.types), kinds(span.possible)) for span in text.spans
    ] == [
        ("sugar inc", {"ORG"}, set()),
        ("olive oils", {"olive_oil", "food"}, set()),
        ("sugar", {"sugar", "food"}, set()),
        ("duck", set(), {"duck", "animal", "food"}),
    ]
    widened = {text.wording(span) for span in with_compounds(text, wordnet)}
    assert widened == {"olive oils", "brown sugar", "duck"}


def test_varied_texts_keep_their_spans_on_the_same_words():
    words = ["``", "Jean-Paul", ",", "Ann", "''", "met", "St", ".", "Ives", "."]
    corpus = [(words, [(1, 2, "PER"), (3, 4, "PER"), (6, 9, "LOC")])]
    (text,) = sampled(corpus, None, **dict.fromkeys(PLAIN, 1.0))
    assert text.words == ["Jean-Paul", "Ann", "met", "St", ".", "Ives"]
    assert list(map(text.wording, text.spans)) == ["jean-paul", "ann", "st . ives"]


def test_a_listed_mention_touches_one_of_its_own_type():
    corpus = [
        ([name, "left", place], [(0, 1, "PER"), (2, 3, "LOC")])
        for name, place in zip("ABCD", "wxyz", strict=True)
    ]
    for text in sampled(corpus, None, listing_share=1.0, term_type_wordings=2):
        assert len(text.spans) == len(text.words) - 1 > 2
        for span in text.spans:
            assert span.types == {"PER" if text.words[span.start] in "ABCD" else "LOC"}
            assert (span.types == {"PER"}) == (span.start < text.words.index("left"))


def test_only_common_nouns_get_a_capital(wordnet):
    (text,) = sampled(
        [(["ann", "adds", "olive", "oil"], [(0, 1, "PER")])], wordnet, capitalized_share=1
    )
    assert text.words == ["ann", "adds", "olive", "Oil"]


def test_a_repeated_wording_is_left_out():
    assert len(sampled([(["Ann", "left"], [(0, 1, "PER")])] * 3, None)) == 1


def test_a_label_with_the_same_wordings_is_unknown_unless_the_text_has_it_too():
    corpus = [
        (["from", "Oslo", "to", "Rome"], [(1, 2, "origin"), (3, 4, "destination")]),
        (["leaving", "Rome"], [(1, 2, "origin")]),
        (["leaving", "Bern", "with", "Ann"], [(1, 2, "origin"), (3, 4, "person")]),
    ]
    texts = {text.words[1]: text for text in sampled(corpus, None)}
    assert [span.possible for span in texts["Oslo"].spans] == [set(), set()]
    assert [span.possible for span in texts["Bern"].spans] == [{"destination"}, set()]


def test_the_episode_s_gradient_is_that_of_tagging_each_text_by_the_others():
    corpus = [
        (["Ann", "Lee", "saw", "Oslo"], [(0, 2, "PER"), (3, 4, "LOC")]),
        (["Bo", "left", "Peru"], [(0, 1, "PER"), (2, 3, "LOC")]),
        (["to", "San", "Remo", "with", "Cy"], [(1, 3, "LOC"), (4, 5, "PER")]),
    ]
    texts = sampled(corpus, None)
    episodes = Episodes(texts, None, PriorSettings(shots=3), random.Random(0))
    episode = next(one for one in iter(episodes.draw, None) if len(one.texts) == len(texts))
    assert episode.shares.sum(dim=1).tolist() == [3, 3]
    torch.manual_seed(0)
    widths = {"feature_width": 6, "hidden_width": 8, "embedding_width": 4}
    prior = EntityPrior(**widths, dilations=[1, 2], touch_score=-2.0, variance_floor=0.05)
    features = [torch.randn(len(texts[index].words), 6) for index in episode.texts]
    episode_loss(prior, features, episode, dropout=0.0).backward()
    found = torch.cat([weight.grad.flatten() for weight in prior.parameters()])

    prior.zero_grad()
    layout = RaggedLayout.of(features)
    alone = [prior(own, RaggedLayout.of([own])) for own in features]
    embeddings, boundaries = map(torch.cat, zip(*alone, strict=True))
    loss = 0.0
    for shares, allowed in zip(episode.shares, episode.allowed, strict=True):
        for text in range(len(layout)):
            own = layout.texts == text
            weights, bias = prior.classifier((shares * ~own) @ embeddings / 2)
            scores = (embeddings[own] @ weights + bias)[:, None] + boundaries[own]
            emissions = torch.nn.functional.pad(scores, (1, 0))
            chain = LinearChain(
                emissions, transition_matrix(1, touch=-2), RaggedLayout.of([scores])
            )
            loss = loss - chain.log_likelihood(allowed[own]).sum() / 6
    loss.backward()
    expected = torch.cat([weight.grad.flatten() for weight in prior.parameters()])
    # Training may run in bfloat16.
    assert torch.dist(found, expected) < 0.1 * expected.norm()
