"""One fit of the linear scores: annotated texts in, the labels' posterior updated."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from spacy_crup.linear.design import DesignBuilder, View
from spacy_crup.linear.posterior import Posterior
from spacy_crup.linear.solver import LossTerm, Solver
from spacy_crup.nn.tags import begin_tag, inside_tag, label_of
from spacy_crup.pipeline.features import mention_embeddings
from spacy_crup.pipeline.gold import Gold, allowed_tags, in_gold_entity
from spacy_crup.pipeline.prevalence import Prevalence

Viewing = Callable[[Sequence[Gold]], View | None]

# F1 is best served by a threshold below one half, so prediction adds this to a mention's score.
# Beyond _RECALL_MENTIONS, it falls with the square root of the mentions' number.
_RECALL_OFFSET = 1.0
_RECALL_MENTIONS = 200
# What an unannotated text counts for, against 1 for an annotated one.
_UNANNOTATED_WEIGHT = 0.15
# The most that ordinary text's likely mentions count for, as a share of the annotated ones.
_ORDINARY_SHARE = 0.75
# The probability below which a word of the user's raw text is taken not to be a new label.
_RAW_THRESHOLD = 0.05
# The most weight, in texts, that is added to corrections that the model still gets wrong.
_CORRECTION_WEIGHT = 128.0
# A correction must hold with this share of its change taken back, so that it outlasts later ones.
_CORRECTION_MARGIN = 0.1


@dataclass
class Effort:
    """The solver's steps, and the loss that the examples had before them."""

    steps: int = 0
    loss: float = 0.0


@dataclass(frozen=True, kw_only=True)
class MapFit:
    """The maximum a posteriori weights, given some more texts."""

    builder: DesignBuilder
    golds: Sequence[Gold]
    #: The labels that `golds` are annotated for.
    labels: Sequence[str]
    #: Unannotated text: that which ships, and the user's own.
    ordinary: Sequence[Gold]
    raw: Sequence[Gold]
    #: The label indices that have had no examples before these.
    new: Collection[int]
    effort: Effort = field(default_factory=Effort)

    def run(self) -> None:
        """Fit each kind of label in the order of prediction, since each reads those before it."""
        self._fit_inherited()
        self._fit_own()
        self._fit_children()

    @property
    def _posterior(self) -> Posterior:
        return self.builder.head.posterior

    def _fit_inherited(self) -> None:
        inherited = self.builder.table.inherited_labels
        if not inherited.keys().isdisjoint(self.labels):
            # All of them take part, so that the loser of a correction remembers it too.
            indices = [own[0] for own in inherited.values()]
            # The earlier recognizer has had examples, so none of its labels is new.
            replace(self, new=())._fit(self.builder.inherited, indices, {}, anchor_weight=1.0)

    def _fit_own(self) -> None:
        head, posterior = self.builder.head, self._posterior
        indices = self.builder.table.own_indices(self.labels)
        shifts = self._add_mentions(indices)
        # A new label waits for its first mention.
        indices = [index for index in indices if posterior.started[index]]
        for index in indices:
            if index in self.new:
                head.start_label(index)
            scarcity = _RECALL_MENTIONS / posterior.mention_counts[index].item()
            posterior.recall_offsets[index] = _RECALL_OFFSET * min(scarcity, 1) ** 0.5
        indices += [index for index in self._rivals() if index not in indices]
        self._fit(self.builder.own, indices, shifts)

    def _fit_children(self) -> None:
        table = self.builder.table
        indices = [index for index in table.indices(self.labels) if index in table.parents]
        # A child is not rare among its parent's entities. So other text gives it no negatives,
        # and without a prior it starts at even odds.
        fit = replace(self, ordinary=(), raw=()) if set(indices) & set(self.new) else self
        shifts = {} if self._posterior.prior is None else self._add_mentions(indices)
        fit._fit(self.builder.children, indices, shifts)

    def _fit(
        self,
        viewing: Viewing,
        indices: list[int],
        shifts: dict[int, Tensor],
        *,
        anchor_weight: float = _UNANNOTATED_WEIGHT,
    ) -> None:
        if not indices or (view := viewing(self.golds)) is None:
            return
        posterior = self._posterior
        solver = Solver(
            torch.stack([posterior.deviations(index) for index in indices]),
            torch.stack([shifts.get(index, 0 * posterior.weights[index, 0]) for index in indices]),
            posterior.curvature(indices),
        )
        allowed = self.builder.allowed(view, self.labels)
        examples = self._term(view, indices, 1.0, allowed)
        self.effort.loss += examples.loss(solver.change)[0].item()
        del view
        kinds = ((self.ordinary, self._ordinary_negatives), (self.raw, self._raw_negatives))
        others = [(one, denial) for texts, denial in kinds if texts and (one := viewing(texts))]
        new = [index for index in indices if index in self.new]
        anchors = []
        if len(new) < len(indices):
            anchors += [self._anchor(one, indices, new, anchor_weight) for one, _ in others]
        if new and others:
            solver.solve([examples, *anchors])
            anchors += [denial(one, indices, new, solver.change) for one, denial in others]
        del others
        solver.solve([examples, *anchors])
        if len(new) < len(indices):
            examples = self._reweight_mistakes(solver, examples, anchors, indices)
        marked = allowed[:, examples.tags].any(dim=2) & in_gold_entity(allowed)[:, None]
        posterior.marked_sums[indices] += marked.T.float() @ examples.design
        posterior.information[indices] += examples.fisher_weights(solver.change).sum(dim=0)
        posterior.weights[indices] += solver.change
        self.effort.steps += solver.steps

    def _reweight_mistakes(
        self, solver: Solver, examples: LossTerm, anchors: Sequence[LossTerm], indices: list[int]
    ) -> LossTerm:
        """Double the weight of the texts that still come out wrong, while the budget lasts.

        One text is weak evidence against all that a label has seen, but it was sent to be obeyed.
        """
        offsets, budget = torch.zeros_like(solver.change), _CORRECTION_WEIGHT
        offsets[:, 0, 0] = self._posterior.recall_offsets[indices]
        if set(indices).isdisjoint(self.builder.table.inherited):
            # Several mistakes among many right texts are more examples, with their usual noise.
            count = max(int(examples.mistakes(offsets).sum()), 1)
            budget *= max(count / len(examples.weights), 1 / count) ** 2
        while True:
            wrong = examples.mistakes((1 - _CORRECTION_MARGIN) * solver.change + offsets)
            doubled = examples.weights * (1 + wrong)
            if not wrong.any() or (doubled - 1).sum() > budget:
                return examples
            examples = replace(examples, weights=doubled)
            solver.solve([examples, *anchors])

    def _term(
        self, view: View, indices: list[int], weight: float, allowed: Tensor | None = None
    ) -> LossTerm:
        chain, device = view.chain, view.chain.layout.device
        tags = torch.tensor([[begin_tag(i), inside_tag(i)] for i in indices], device=device)
        offsets = self._posterior.recall_offsets[indices].expand(len(chain.emissions), -1)
        chain = chain.with_emissions(chain.emissions.index_add(1, tags[:, 0], -offsets))
        weights = chain.emissions.new_full((len(chain.layout),), weight)
        return LossTerm(view.design.matrix(), chain, tags, weights, allowed)

    def _anchor(self, view: View, indices: list[int], new: list[int], weight: float) -> LossTerm:
        """Distillation: on unannotated text, the known labels should stay as they are."""
        known = view._replace(chain=view.chain.given(_without(view, new)))
        return self._term(known, indices, weight)

    def _ordinary_negatives(
        self, view: View, indices: list[int], new: list[int], change: Tensor
    ) -> LossTerm:
        """Ordinary text says that a new label is rare, but may never outweigh its examples.

        The more mentions the examples alone would find in it, the more of them are likely right.
        """
        names, allowed = [self.builder.table.names[index] for index in new], _without(view, new)
        prevalence = Prevalence(self.builder.encoder, self._posterior, view.golds, view.design)
        for index, label in zip(new, names, strict=True):
            likely = prevalence.likely_mentions(label, self.golds)
            allowed[likely, begin_tag(index) : inside_tag(index) + 1] = True
        term = self._term(view, indices, 1.0, allowed)
        denied = term.after(change).marginals * ~allowed
        found = denied[:, [begin_tag(index) for index in new]].sum().item()
        mentions = sum(label in names for gold in self.golds for _, _, label in gold.entities)
        weight = min(_UNANNOTATED_WEIGHT, _ORDINARY_SHARE * mentions / max(found, 1))
        return replace(term, weights=weight * term.weights)

    def _raw_negatives(
        self, view: View, indices: list[int], new: list[int], change: Tensor
    ) -> LossTerm:
        """The user's text holds the label, so only its unlikely words are negative examples."""
        allowed = _without(view, new)
        term = self._term(view, indices, _UNANNOTATED_WEIGHT, allowed)
        likelihoods = (term.after(change).marginals * ~allowed).sum(dim=1, keepdim=True)
        return replace(term, allowed=allowed | (likelihoods > _RAW_THRESHOLD))

    def _add_mentions(self, indices: list[int]) -> dict[int, Tensor]:
        """Start new labels from their mentions, and return how far the others' starts move."""
        posterior, shifts = self._posterior, {}
        for index in indices:
            label = self.builder.table.names[index]
            if any(label in gold.labels for gold in self.golds):
                embeddings = mention_embeddings(self.builder.encoder, posterior, self.golds, label)
                shift = posterior.add_mentions(index, embeddings)
                if index in self.new:
                    posterior.weights[index] += shift
                else:
                    shifts[index] = shift
        return shifts

    def _rivals(self) -> list[int]:
        """Own labels that claim a gold entity of an inherited label, and so would overwrite it."""
        builder, inherited = self.builder, self.builder.table.inherited_labels
        texts = [gold.only(inherited) for gold in self.golds if inherited.keys() & set(gold.labels)]
        if not (texts and builder.head.taught.any()):
            return []
        marked = in_gold_entity(allowed_tags(texts, builder.table, ()))
        indices = label_of(builder.own(texts).chain.argmax.cpu()[marked])
        return indices[indices >= 0].unique().tolist()


def _without(view: View, indices: list[int]) -> Tensor:
    """Allows every tag but those of these labels: (words, tags)."""
    allowed = torch.ones_like(view.chain.emissions, dtype=torch.bool)
    allowed[:, [tag(index) for index in indices for tag in (begin_tag, inside_tag)]] = False
    return allowed
