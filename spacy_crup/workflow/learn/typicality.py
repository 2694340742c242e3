"""How much each of some supposed mentions is like the others of its label, by the prior alone."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.nn.confidence import span_confidence
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.tags import begin_tag, inside_tag, transition_matrix
from spacy_crup.pipeline.features import design_of, layout_of
from spacy_crup.pipeline.gold import Gold, end_to_end
from spacy_crup.prior.network import EntityPrior
from spacy_crup.prior.scores import LinearScores


@torch.no_grad()
def typicality(encoder: Encoder, prior: EntityPrior, golds: Sequence[Gold]) -> list[float]:
    """For each entity of `golds`, its confidence under the tagger that its label's mean gives.

    Nothing is fitted, so a wrong mention cannot be learned by heart. Each wording counts once in
    the mean: the commonest is the likeliest to be an everyday word too.
    """
    layout = layout_of(encoder, golds)
    design = design_of(encoder, LinearScores.around(prior).to(encoder.device), golds)
    mentions = end_to_end(golds, [gold.entities for gold in golds])
    embeddings = design.pool(mentions).embeddings
    words = [word.lower() for gold in golds for word in gold.words]
    groups: dict[str, dict[tuple[str, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, (start, end, label) in enumerate(mentions):
        groups[label][tuple(words[start:end])].append(index)

    transitions = transition_matrix(1, touch=prior.arguments["touch_score"]).to(encoder.device)
    confidences = [0.0] * len(mentions)
    for wordings in groups.values():
        mean = torch.stack([embeddings[own].mean(dim=0) for own in wordings.values()]).mean(dim=0)
        weights, bias = prior.to(encoder.device).classifier(mean)
        scores = (design.embeddings @ weights + bias)[:, None] + design.boundaries
        marginals = LinearChain(pad(scores, (1, 0)), transitions, layout).marginals
        own = sorted(index for indices in wordings.values() for index in indices)
        spans = [mentions[index][:2] for index in own]
        for index, confidence in zip(own, _confidences(marginals, spans), strict=True):
            confidences[index] = confidence
    return confidences


def _confidences(marginals: Tensor, spans: Sequence[tuple[int, int]]) -> list[float]:
    tags = torch.zeros(len(marginals), dtype=torch.long, device=marginals.device)
    for start, end in spans:
        tags[start], tags[start + 1 : end] = begin_tag(0), inside_tag(0)
    starts, ends = torch.tensor(spans, device=tags.device).T.contiguous()
    return span_confidence(marginals, tags, starts, ends - 1).tolist()
