"""Second opinions on entities that are there already: an earlier recognizer's, or a parent's.

Each is a distribution of its own over the head's tags, so neither can move the head's own labels.
Prediction and fitting both read them from here.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.linear.posterior import Posterior
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import transition_matrix
from spacy_crup.pipeline.decoding import Mention
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.prior.scores import Design


def inherited_chain(
    posterior: Posterior,
    table: LabelTable,
    design: Design,
    layout: RaggedLayout,
    decided: Sequence[Mention],
) -> LinearChain:
    """The entities that were `decided` earlier win by a margin, until a residual overcomes it."""
    residuals = posterior(design)
    scores = torch.full_like(residuals, -torch.inf)
    inherited = table.inherited_labels
    for label, indices in inherited.items():
        # In margins against O. A label that is not inherited has no tags here to compete with.
        votes = torch.full((len(scores), 2), -1.0)
        for start, end, other in decided:
            if other == label:
                votes[start:end] = torch.tensor([0.0, 1.0])
                votes[start] = torch.tensor([1.0, 0.0])
            elif other not in inherited:
                votes[start:end] = -2.0
        margin = posterior.decision_margins[indices[0]]
        scores[:, indices[0]] = margin * votes.to(scores) + residuals[:, indices].sum(dim=1)
    return _chain(scores, layout)


def child_chain(
    posterior: Posterior, table: LabelTable, pooled: Design, parents: Sequence[str]
) -> LinearChain:
    """Each entity of `parents` is a text of one word, whose O means that it keeps its label."""
    scores = posterior(pooled)
    shown = table.shown
    of_index = [label and table.parents.get(index) for index, label in enumerate(shown)]
    fits = torch.tensor([[own == parent for own in of_index] for parent in parents])
    scores = scores.masked_fill(~fits[:, :, None].to(scores.device), -torch.inf)
    return _chain(scores, RaggedLayout([1] * len(parents), scores.device))


def _chain(scores: Tensor, layout: RaggedLayout) -> LinearChain:
    transitions = transition_matrix(scores.shape[1]).to(scores.device)
    return LinearChain(pad(scores.flatten(1), (1, 0)), transitions, layout)
