"""`crup_ner` with a prior: its network reads it, and scarce labels lean on its solution."""

import pytest
import spacy
import torch

from spacy_crup.nn.ragged import RaggedLayout
from tests.support.tiny import entities, toy_docs
from tests.support.training import (
    ALL_ENTITIES,
    QUICK,
    SENTENCE,
    marked,
    predictions,
    teach,
    update,
    worst_f1,
)

FEW = ["we gave Chen some codeine/DRUG today .", "Alice took insulin/DRUG in Oslo ."]


@pytest.fixture
def learn(tiny_encoder, prior):
    def run(nlp, data, **settings):
        options = {"component": "crup_ner", "settings": {"prior": prior} | settings}
        # A schedule asks for gradient steps, which a few mentions would otherwise not get.
        schedule = {} if len(data) == len(FEW) else QUICK
        return teach(nlp, data, schedule=schedule, encoder=tiny_encoder, **options)

    return run


@pytest.fixture
def with_solved_drug(learn):
    """PER and LOC are blends, and DRUG is solved. The scores are those from before DRUG."""
    nlp = spacy.blank("xx")
    learn(nlp, "PER LOC")
    before = scores_of(nlp)
    learn(nlp, [marked(nlp.vocab, text) for text in FEW])
    return nlp, before


def head_of(nlp):
    return nlp.get_pipe("crup_ner").head


@torch.no_grad()
def scores_of(nlp):
    encoder = nlp.get_pipe("crup_ner").model.encoder
    texts = encoder.forward_frozen([tuple(SENTENCE.split())])
    return head_of(nlp)(encoder.forward_trained(texts, None), RaggedLayout.of(texts)).emissions


def test_a_new_label_is_the_weighted_mean_of_a_trained_and_a_solved_score(learn):
    docs = toy_docs(spacy.blank("xx").vocab, 30, ["PER"])
    mentions, leads = sum(len(doc.ents) for doc in docs), []
    for solved_mentions in (mentions // 3, mentions, 3 * mentions):
        learn(nlp := spacy.blank("xx"), docs, solved_mentions=solved_mentions)
        share = mentions / (mentions + solved_mentions)
        assert head_of(nlp).network_shares.tolist() == [pytest.approx(share)]
        leads.append((share, scores_of(nlp)[:, 1:] - scores_of(nlp)[:, :1]))
        assert worst_f1(nlp, "PER") > 0.9
    (first, most), (middle, between), (last, least) = leads
    assert not torch.allclose(most, least, atol=0.1)
    torch.testing.assert_close(between, most.lerp(least, (middle - first) / (last - first)))


def test_a_few_mentions_of_a_later_label_leave_the_old_scores_as_they_were(with_solved_drug):
    nlp, before = with_solved_drug
    torch.testing.assert_close(scores_of(nlp)[:, : before.shape[1]], before)
    assert worst_f1(nlp, "PER LOC DRUG") > 0.9


def test_blended_and_solved_labels_survive_saving(with_solved_drug, tmp_path):
    nlp, _ = with_solved_drug
    nlp.to_disk(tmp_path)
    assert predictions(spacy.load(tmp_path)) == predictions(nlp)


@pytest.mark.parametrize("streamed", [False, True], ids=["learn", "update"])
def test_the_network_takes_a_solved_label_over_when_data_comes(with_solved_drug, learn, streamed):
    nlp, _ = with_solved_drug
    if streamed:
        update(nlp, "DRUG", nlp.resume_training(), texts=80)
    else:
        learn(nlp, "DRUG")
    head, slot = head_of(nlp), nlp.get_pipe("crup_ner").table.indices(["DRUG"])
    assert head.network_shares[slot] == 1 and (head.network_shares < 1).sum() == 2
    assert entities(nlp(SENTENCE)) == ALL_ENTITIES


def test_a_solved_label_outlasts_the_training_of_another(learn):
    nlp = spacy.blank("xx")
    learn(nlp, "PER")
    learn(nlp, [marked(nlp.vocab, text) for text in FEW])
    learn(nlp, "LOC")
    assert worst_f1(nlp, "PER LOC DRUG") > 0.9


def test_without_solved_mentions_the_prior_is_only_read(learn):
    nlp = spacy.blank("xx")
    learn(nlp, "PER", solved_mentions=0)
    report = learn(nlp, [marked(nlp.vocab, text) for text in FEW], solved_mentions=0)
    assert not report.from_prior and (head_of(nlp).network_shares == 1).all()
    before = scores_of(nlp)
    head_of(nlp).posterior.prior.word.weight.zero_()
    assert not torch.allclose(scores_of(nlp), before, atol=0.01)


def test_a_network_that_was_trained_without_a_prior_takes_one_and_predicts_the_same(learn):
    nlp = spacy.blank("xx")
    learn(nlp, "PER LOC", prior=None, ordinary_text=False)
    # Formats 1 and 2 have no posterior.
    head_of(nlp).posterior = None
    before = predictions(nlp)
    report = learn(nlp, [marked(nlp.vocab, text) for text in FEW])
    assert report.from_prior == ["DRUG"]
    assert [[e[:3] for e in found if e[2] != "DRUG"] for found in predictions(nlp)] == [
        [e[:3] for e in found] for found in before
    ]
