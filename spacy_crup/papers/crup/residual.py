"""What a class mean cannot say about a tag: a linear score that each tag learns for itself."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad


class ResidualClassifier(nn.Module):
    """Scores against O, which are added to the distances' and start out as `new_tag_score`."""

    def __init__(self, width: int, *, gain: float, new_tag_score: float) -> None:
        super().__init__()
        self.gain, self.new_tag_score = gain, new_tag_score
        # A row a tag, with its bias last. An optimizer knows a weight by its name and cannot
        # resize its state, so the name changes with the size.
        self.rows = nn.ParameterDict({"0": torch.zeros(0, width + 1)})

    def grow(self, tag_count: int) -> None:
        (old,) = self.rows.values()
        padding = (0, 0, 0, tag_count - 1 - len(old))
        grown = nn.Parameter(pad(old.detach(), padding))
        grown.grad = None if old.grad is None else pad(old.grad, padding)
        self.rows = nn.ParameterDict({str(len(grown)): grown})

    def level(self, *tags: int) -> None:
        """Start these tags at zero instead, for a label whose scores are set elsewhere."""
        (rows,) = self.rows.values()
        rows.data[[tag - 1 for tag in tags], -1] = -self.new_tag_score / self.gain

    def forward(self, hidden: Tensor) -> Tensor:
        """(words, width) to (words, tags)."""
        (rows,) = self.rows.values()
        scores = self.gain * linear(hidden, rows[:, :-1], rows[:, -1]) + self.new_tag_score
        return pad(scores, (1, 0))
