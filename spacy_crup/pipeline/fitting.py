"""One sitting for the linear scores: annotated texts in, the labels' posterior updated."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from spacy_crup.nn.laplace import Evidence, Solver
from spacy_crup.nn.posterior import Posterior
from spacy_crup.nn.tags import begin_tag, inside_tag, label_of
from spacy_crup.pipeline.evidence import View, Viewer, end_to_end
from spacy_crup.pipeline.revision import pool
from spacy_crup.pipeline.settings import FitSettings
from spacy_crup.pipeline.targets import Gold, allowed_tags, in_gold_entity

Decoder = Callable[[Sequence[Gold]], View | None]

# A word with less weight than this adds nothing that half precision would keep.
_LEAST_CURVATURE = 1e-3


@dataclass(frozen=True, kw_only=True)
class Sitting:
    """Each method fits one kind of label, and returns the number of steps that it took."""

    viewer: Viewer
    settings: FitSettings
    golds: Sequence[Gold]
    #: The labels that `golds` are annotated for.
    labels: Sequence[str]
    #: Unannotated text: that which ships, and the user's own.
    ordinary: Sequence[Gold]
    raw: Sequence[Gold]
    #: The slots that have had no examples before these.
    new: Collection[int]
    #: Whether those start from the prior.
    uses_prior: bool
    #: Whether gradient steps have learned `golds` already, so that they should only stay put.
    is_trained: bool = False

    def fit_own(self) -> int:
        viewer, table = self.viewer, self.viewer.table
        slots = [slot for slot in table.own_slots(self.labels) if viewer.head.taught[slot]]
        shifts, posterior = self._add_mentions(slots), self._posterior
        if self.uses_prior and posterior.prior is not None:
            # A new label waits for its first mention.
            slots = [slot for slot in slots if slot not in self.new or posterior.from_prior[slot]]
            for slot in set(slots).intersection(self.new):
                viewer.head.reset_label(slot, touch_score=posterior.prior.arguments["touch_score"])
            for slot in (slot for slot in slots if posterior.from_prior[slot]):
                scarcity = self.settings.recall_mentions / posterior.mention_counts[slot].item()
                offset = self.settings.recall_offset * min(scarcity, 1) ** 0.5
                posterior.recall_offsets[slot] = offset * posterior.prior_shares[slot]
        slots += [slot for slot in self._rivals() if slot not in slots]
        return self._fit(viewer.own, slots, shifts, anchor_weight=self.settings.unannotated_weight)

    def fit_inherited(self) -> int:
        inherited = self.viewer.table.inherited_labels
        if inherited.keys().isdisjoint(self.labels):
            return 0
        # All of them take part, so that the loser of a correction remembers it too.
        slots = [own[0] for own in inherited.values()]
        # The stock recognizer has had examples, so none of its labels is new.
        known = replace(self, new=())
        return known._fit(self.viewer.inherited, slots, {}, anchor_weight=1.0)

    def fit_children(self) -> int:
        table = self.viewer.table
        slots = [slot for slot in table.slots(self.labels) if slot in table.parents]
        # A child is not rare among its parent's entities, so other text gives no negatives.
        sitting = replace(self, ordinary=(), raw=()) if set(slots) & set(self.new) else self
        weight = self.settings.unannotated_weight
        return sitting._fit(
            self.viewer.children, slots, self._add_mentions(slots), anchor_weight=weight
        )

    @property
    def _posterior(self) -> Posterior:
        return self.viewer.posterior

    def _fit(
        self, decoder: Decoder, slots: list[int], shifts: dict[int, Tensor], *, anchor_weight: float
    ) -> int:
        if not slots or (view := decoder(self.golds)) is None:
            return 0
        settings, weights = self.settings, self._posterior.weights
        solver = Solver(
            torch.stack([self._scales(slot) for slot in slots]),
            torch.stack([shifts.get(slot, 0 * weights[slot, 0]) for slot in slots]),
            [settings.curvature_weight**0.5 * self._posterior.curvature_of(slot) for slot in slots],
            boundary_share=settings.boundary_share,
            steps=settings.solver_steps,
        )
        allowed = None if self.is_trained else self.viewer.allowed(view, self.labels)
        examples = self._evidence(view, slots, 1.0, allowed)
        del view
        kinds = ((self.ordinary, self._ordinary_negatives), (self.raw, self._raw_negatives))
        others = [(one, denial) for texts, denial in kinds if texts and (one := decoder(texts))]
        new = [slot for slot in slots if slot in self.new]
        anchors = []
        if len(new) < len(slots):
            anchors += [self._anchor(one, slots, new, anchor_weight) for one, _ in others]
        if new and others:
            solver.solve([examples, *anchors])
            anchors += [denial(one, slots, new, solver.change) for one, denial in others]
        del others
        solver.solve([examples, *anchors])
        if len(new) < len(slots):
            examples = self._insist(solver, examples, anchors, slots)
        self._remember(examples, slots, solver.change)
        weights[slots] += solver.change
        return solver.steps

    def _insist(
        self, solver: Solver, examples: Evidence, anchors: Sequence[Evidence], slots: list[int]
    ) -> Evidence:
        """Double the weight of the texts that still come out wrong, while the budget lasts.

        One text is weak evidence against all that a label has seen, but it was sent to be obeyed.
        """
        while True:
            change = (1 - self.settings.correction_margin) * solver.change
            change[:, 0, 0] += self._posterior.recall_offsets[slots]
            wrong = examples.mistakes(change)
            doubled = examples.weights * (1 + wrong)
            if not wrong.any() or (doubled - 1).sum() > self.settings.correction_weight:
                return examples
            examples = replace(examples, weights=doubled)
            solver.solve([examples, *anchors])

    def _evidence(
        self, view: View, slots: list[int], weight: float, allowed: Tensor | None = None
    ) -> Evidence:
        chain = view.chain
        tags = torch.tensor(
            [[begin_tag(s), inside_tag(s)] for s in slots], device=chain.layout.device
        )
        offsets = self._posterior.recall_offsets[slots].expand(len(chain.emissions), -1)
        chain = chain.with_emissions(chain.emissions.index_add(1, tags[:, 0], -offsets))
        weights = chain.emissions.new_full((len(chain.layout),), weight)
        return Evidence(view.design.matrix(), chain, tags, weights, allowed)

    def _anchor(self, view: View, slots: list[int], new: list[int], weight: float) -> Evidence:
        """Distillation: on unannotated text, the known labels should stay as they are.

        Stiffness keeps a correction off the directions that many words share. It falls as the
        texts grow in number, and begin to say something about those.
        """
        known = view._replace(chain=view.chain.given(self._without(view, new)))
        stiffness = 0.0 if new else self.settings.stiffness / len(self.golds)
        return replace(self._evidence(known, slots, weight), stiffness=stiffness)

    def _ordinary_negatives(
        self, view: View, slots: list[int], new: list[int], change: Tensor
    ) -> Evidence:
        """Ordinary text says that a new label is rare, but may never outweigh its examples.

        The more mentions the examples alone would find in it, the more of them are likely right.
        """
        settings, evidence = (
            self.settings,
            self._evidence(view, slots, 1.0, self._without(view, new)),
        )
        found = evidence.after(change).marginals[:, [begin_tag(slot) for slot in new]].sum().item()
        names = [self.viewer.table.names[slot] for slot in new]
        mentions = sum(label in names for gold in self.golds for _, _, label in gold.entities)
        weight = min(
            settings.unannotated_weight, settings.ordinary_share * mentions / max(found, 1)
        )
        return replace(evidence, weights=weight * evidence.weights)

    def _raw_negatives(
        self, view: View, slots: list[int], new: list[int], change: Tensor
    ) -> Evidence:
        """The user's text holds the label, so only its unlikely words are negative examples."""
        allowed = self._without(view, new)
        evidence = self._evidence(view, slots, self.settings.unannotated_weight, allowed)
        likelihoods = (evidence.after(change).marginals * ~allowed).sum(dim=1, keepdim=True)
        return replace(evidence, allowed=allowed | (likelihoods > self.settings.raw_threshold))

    def _without(self, view: View, slots: list[int]) -> Tensor:
        allowed = torch.ones_like(view.chain.emissions, dtype=torch.bool)
        allowed[:, [tag(slot) for slot in slots for tag in (begin_tag, inside_tag)]] = False
        return allowed

    def _remember(self, examples: Evidence, slots: list[int], change: Tensor) -> None:
        rank = self.settings.curvature_rank
        for slot, weights in zip(slots, examples.fisher_weights(change).T, strict=True):
            words = weights > _LEAST_CURVATURE
            rows = examples.design[words] * weights[words, None].sqrt()
            self._posterior.add_curvature(slot, rows, rank=rank, scales=self._scales(slot))

    def _add_mentions(self, slots: list[int]) -> dict[int, Tensor]:
        """Start new labels at the prior's mean, and return how far it moves for the others."""
        posterior, shifts = self._posterior, {}
        for slot in slots:
            starts = self.uses_prior and slot in self.new
            label = self.viewer.table.names[slot]
            texts = [gold.only([label]) for gold in self.golds if label in gold.labels]
            if texts and (starts or posterior.from_prior[slot]):
                mentions = end_to_end(texts, [gold.entities for gold in texts])
                embeddings = pool(self.viewer.design(texts), mentions).embeddings
                shift = posterior.add_mentions(slot, embeddings)
                if starts:
                    posterior.weights[slot] += shift
                else:
                    shifts[slot] = shift
        return shifts

    def _rivals(self) -> list[int]:
        """Own labels that claim a gold entity of a stock label, and so would overwrite it."""
        viewer, inherited = self.viewer, self.viewer.table.inherited_labels
        texts = [gold.only(inherited) for gold in self.golds if inherited.keys() & set(gold.labels)]
        if not (texts and viewer.head.taught.any()):
            return []
        marked = in_gold_entity(allowed_tags(texts, viewer.table, ()))
        slots = label_of(viewer.own(texts).chain.argmax.cpu()[marked])
        return slots[slots >= 0].unique().tolist()

    def _scales(self, slot: int) -> Tensor:
        """The prior's deviation for each column. The constant stays where the label started."""
        posterior, settings = self._posterior, self.settings
        width = len(posterior.standardizer.mean)
        variances = torch.zeros_like(posterior.weights[slot, 0])
        variances[1 : 1 + width] = settings.feature_variance / width
        variances[1 + width :] = settings.embedding_variance * posterior.from_prior[slot]
        return variances.sqrt()
