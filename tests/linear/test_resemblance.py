import random
from itertools import product

import pytest
import spacy
import torch
from torch.nn.functional import cosine_similarity

from spacy_crup.linear.posterior import Posterior
from spacy_crup.linear.resemblance import ResemblanceScoring, resemblance
from spacy_crup.prior.network import EntityPrior
from spacy_crup.prior.scores import Design
from spacy_crup.prior.whitening import Whitening
from tests.support.training import teach, worst_f1

WIDTH, EMBEDDING = 6, 3


def correlated(count):
    generator = torch.Generator().manual_seed(0)
    mixing = torch.randn(WIDTH, WIDTH, generator=generator)
    return 3 + torch.randn(count, WIDTH, generator=generator) @ mixing


def test_at_full_rank_whitening_inverts_the_shrunken_covariance():
    mentions, whitening = correlated(200), Whitening(WIDTH, WIDTH)
    whitening.fit(mentions)
    covariance, centred = mentions.T.cov(), mentions - mentions.mean(dim=0)
    shrunken = covariance + 0.5 * covariance.diagonal().mean() * torch.eye(WIDTH)
    expected = centred @ torch.linalg.solve(shrunken, centred.T)
    found = whitening(mentions) @ whitening(mentions).T
    assert torch.allclose(found, expected / expected.diagonal().mean(), atol=1e-3)


@pytest.mark.parametrize("has_rivals", [False, True])
def test_each_span_gets_the_formula_s_score(has_rivals):
    torch.manual_seed(0)
    widths = {"feature_width": WIDTH, "hidden_width": 4, "embedding_width": EMBEDDING}
    prior = EntityPrior(
        **widths, dilations=[], touch_score=0, variance_floor=0.05, whitening_rank=2
    )
    prior.whitening.fit(correlated(50))
    posterior = Posterior.around(prior)
    posterior.grow(2)
    design = Design(correlated(5), torch.randn(5, EMBEDDING), torch.zeros(5, 2))
    rows = design.matrix()
    posterior.marked_sums[1], posterior.mention_counts[1] = rows[:2].sum(dim=0), 30
    posterior.rival_means[1] = has_rivals * rows[2:].mean(dim=0)

    def seen(row):
        rivals = posterior.rival_means[1]
        origin = 0.9 * has_rivals * prior.whitening(rivals[1:-EMBEDDING])
        features = prior.whitening(row[1:-EMBEDDING]) - origin
        return features, (row - 0.8 * rivals)[-EMBEDDING:]

    spans, expected = [(a, b) for a, b in product(range(6), repeat=2) if a < b], []
    for start, end in spans:
        own, marked = seen(rows[start:end].mean(dim=0)), seen(rows[:2].mean(dim=0))
        cosines = [cosine_similarity(*pair, dim=0) for pair in zip(own, marked, strict=True)]
        score = 7 * cosines[0] + 3 * cosines[1] - 4 * marked[0].norm() - 1.2 + 1.3 * has_rivals
        expected.append((score - 0.8 * torch.tensor(end - start).log()).clamp(-4, 4).item() / 2)
    starts, ends = torch.tensor(spans).T
    found = resemblance(
        posterior, design, starts, ends, starts * 0 + 1, ResemblanceScoring(limit=4)
    )
    assert found.tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("vocabulary", "has_rivals"), [(50, False), (5000, True)])
def test_raw_text_gives_rivals_only_if_they_are_many(tiny_encoder, vocabulary, has_rivals):
    nlp, generator = spacy.blank("xx"), random.Random(0)
    words = ["".join(generator.choices("aeioulmnrst", k=6)) for _ in range(vocabulary)]
    raw = [nlp.make_doc(" ".join(generator.choices(words, k=20))) for _ in range(250)]
    teach(nlp, "DRUG", encoder=tiny_encoder, text=raw)
    assert nlp.get_pipe("linear_ner").head.posterior.rival_means.any() == has_rivals
    assert worst_f1(nlp, "DRUG") > 0.9
