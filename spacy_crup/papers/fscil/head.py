"""The few-shot method's head: emissions and transitions that grow task by task."""

from typing import Any

import torch
from torch import Tensor, nn

from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import grow_transitions, per_tag, transition_matrix
from spacy_crup.papers.fscil.emissions import ImportedBlock, TaskBlock
from spacy_crup.papers.fscil.settings import CrfHeadSettings
from spacy_crup.papers.training.head import TrainedHead
from spacy_crup.prior.scores import Design

# A task's network is widened for each of its labels, up to this many.
_MOST_WIDENING_LABELS = 4


class CrfHead(TrainedHead):
    """Each task adds a block of emissions. With earlier blocks frozen, their scores cannot move."""

    settings: CrfHeadSettings
    settled_transitions: Tensor
    offsets: Tensor

    def build(self, feature_width: int) -> None:
        super().build(feature_width)
        self.imported: ImportedBlock | None = None
        self.blocks: list[TaskBlock] = nn.ModuleList()  # type: ignore[assignment]
        # The newest block's changes to the transitions. Its key gives it fresh optimizer state.
        self.transition_changes = nn.ParameterDict()
        self.protected = False
        self.register_buffer("settled_transitions", torch.zeros(1, 1))
        self.register_buffer("offsets", torch.zeros(0))

    def grow(self, label_count: int) -> None:
        settings = self.settings
        scores = {"extend": settings.extend_score, "touch": settings.touch_score}
        self.settled_transitions = grow_transitions(self.settled_transitions, label_count, **scores)
        added = label_count - self.label_count
        self.offsets = nn.functional.pad(self.offsets, (0, added), value=settings.new_label_score)
        super().grow(label_count)

    def adopt(self, block: ImportedBlock) -> None:
        """Start from a token classifier, whose choices no offset or transition may alter."""
        self.imported = block
        self.settled_transitions = transition_matrix(self.label_count)
        self.offsets.zero_()
        self.taught.fill_(True)
        self.to(block.classifier.weight.device)

    def start_label(self, label: int) -> None:
        self.offsets[label] = 0.0
        self._use_prior_transitions(self.settled_transitions, label)

    def open_block(self, labels: list[int], *, protect: bool) -> None:
        """Add a block for `labels`. If `protect`, nothing that concerns only others is trained."""
        self.settled_transitions = self.transitions.detach()
        settings, width = self.settings, self.feature_width
        hidden_width = settings.hidden_width * min(len(labels), _MOST_WIDENING_LABELS)
        self.blocks.append(TaskBlock(width, settings, labels=labels, hidden_width=hidden_width))
        self._open_transitions(len(self.settled_transitions), protect=protect)
        self.to(self.taught.device)

    @property
    def transitions(self) -> Tensor:
        """(from tag, to tag)."""
        if not self.blocks:
            return self.settled_transitions
        (changes,) = self.transition_changes.values()
        missing = len(self.settled_transitions) - len(changes)
        changes = nn.functional.pad(changes, (0, missing, 0, missing))
        if self.protected:
            own = torch.zeros_like(self.taught)
            own[self.blocks[-1].labels] = True
            own = per_tag(own, outside=False)
            changes = changes * (own[:, None] | own[None, :])
        return self.settled_transitions + changes

    def network_chain(
        self, features: Tensor, layout: RaggedLayout, design: Design | None
    ) -> LinearChain:
        scores = self.offsets[:, None].repeat(len(features), 1, 2)
        if self.imported is not None:
            scores = _add(scores, self.imported.labels, self.imported(features))
        if self.settings.hidden_width and self.blocks:
            features = self.standardizer(features)
        for block in self.blocks:
            scores = _add(scores, block.labels, block(features, layout))
        emissions = nn.functional.pad(scores.flatten(1), (1, 0))
        emissions = emissions.masked_fill(~self.taught_tags, -torch.inf)
        return LinearChain(emissions, self.transitions, layout)

    def train(self, mode: bool = True) -> "CrfHead":
        super().train(mode)
        if self.feature_width and self.protected:
            for block in self.blocks[:-1]:
                block.eval()
        return self

    def describe(self) -> dict[str, Any]:
        if not self.feature_width:
            return super().describe()
        return super().describe() | {
            "imported": None if self.imported is None else self.imported.arguments,
            "blocks": [block.arguments for block in self.blocks],
            "changed_tags": sum(map(len, self.transition_changes.values())),
            "protected": self.protected,
        }

    def rebuild(self, description: dict[str, Any]) -> None:
        super().rebuild(description)
        if description.get("imported"):
            self.imported = ImportedBlock(**description["imported"])
        for arguments in description.get("blocks", []):
            self.blocks.append(TaskBlock(self.feature_width, self.settings, **arguments))
        if description.get("blocks"):
            self._open_transitions(description["changed_tags"], protect=description["protected"])

    def _open_transitions(self, tags: int, *, protect: bool) -> None:
        self.transition_changes = nn.ParameterDict({str(len(self.blocks)): torch.zeros(tags, tags)})
        self.protected = protect
        for block in (self.imported, *self.blocks[:-1]):
            if block is not None:
                block.requires_grad_(not protect)


def _add(scores: Tensor, labels: list[int], addition: Tensor) -> Tensor:
    """Add (words, 2 * labels) to those labels' rows of (words, all labels, 2)."""
    index = torch.tensor(labels, device=scores.device)
    return scores.index_add_(1, index, addition.unflatten(1, (-1, 2)))
