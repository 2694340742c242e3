"""The head of `linear_ner`: each label's linear score feeds a CRF of its own, on O, B and I."""

from typing import Any, NamedTuple, cast

from torch import Tensor
from torch.nn.functional import pad

from spacy_crup.linear.form import FormScoring
from spacy_crup.linear.posterior import Posterior
from spacy_crup.linear.resemblance import ResemblanceScoring
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import transition_matrix
from spacy_crup.pipeline.head import Head


class Scoring(NamedTuple):
    """The numbers that prediction reads, which are saved with the head."""

    #: The least probability of a mention, unless its label has a threshold.
    threshold: float = 0.4
    #: The least probability that the chain must give a span for its form to be looked at.
    candidate_threshold: float = 0.02
    #: The least chance that a word is in no mention, so that form can overrule a sure chain.
    least_doubt: float = 0.001
    #: The share of a label's recall offset that its I score gets, since long spans are less sure.
    inside_share: float = 0.3
    #: Between rivals, what the cosine to a label's marked words counts for, in logits.
    likeness_weight: float = 20.0
    #: Each kind of earlier entity starts as if the examples had taken and left this many.
    assumed_overlaps: float = 3.0
    #: The odds needed to replace one are this power of the ratio of those left to those taken.
    overlap_power: float = 0.25
    #: Without a prior, the transition scores for continuing a mention and for touching one.
    extend_score: float = 1.0
    touch_score: float = -3.0


class LinearHead(Head):
    linear_class = Posterior

    def __init__(self) -> None:
        super().__init__()
        self.scoring, self.form_scoring = Scoring(), FormScoring()
        self.resemblance_scoring = ResemblanceScoring()

    @property
    def posterior(self) -> Posterior:
        """There is one from the first task on."""
        return cast(Posterior, self.linear)

    def erase(self, removed: list[int]) -> None:
        """No label depends on another, so nothing of a removed one has to stay."""
        self.taught[removed] = False
        if self.linear is not None:
            for tensor in self.linear.buffers(recurse=False):
                tensor[removed] = 0

    def describe(self) -> dict[str, Any]:
        numbers = {"scoring": self.scoring._asdict(), "form": self.form_scoring._asdict()}
        return super().describe() | numbers | {"resemblance": self.resemblance_scoring._asdict()}

    def rebuild(self, description: dict[str, Any]) -> None:
        super().rebuild(description)
        self.scoring = Scoring(**description["scoring"])
        self.form_scoring = FormScoring(**description["form"])
        self.resemblance_scoring = ResemblanceScoring(**description["resemblance"])

    def forward(self, scores: Tensor, layout: RaggedLayout) -> LinearChain:
        """The chains of B and I `scores` (words, labels, 2): all texts, for each label in turn."""
        if (prior := self.posterior.prior) is None:
            extend, touch = self.scoring.extend_score, self.scoring.touch_score
        else:
            extend, touch = 0.0, prior.arguments["touch_score"]
        return LinearChain(
            pad(scores.transpose(0, 1).flatten(0, 1), (1, 0)),
            transition_matrix(1, extend=extend, touch=touch).to(scores.device),
            RaggedLayout(layout.lengths * scores.shape[1], layout.device),
        )
