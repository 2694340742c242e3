"""The part of a task that is solved and not trained: each of its texts counts exactly once."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import spacy
import torch

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.nn.layers import VARIANCE_FLOOR
from spacy_crup.nn.posterior import Posterior
from spacy_crup.nn.prior import EntityPrior
from spacy_crup.ordinary import read_ordinary
from spacy_crup.pipeline.evidence import Viewer, features_of
from spacy_crup.pipeline.fitting import Sitting
from spacy_crup.pipeline.settings import FitSettings
from spacy_crup.pipeline.targets import Gold, count_words


class Sittings:
    """Fits the linear scores to a task's texts as they come. A text that comes again is skipped.

    Many small sittings are only an approximation to one large one. So while the texts still fit in
    one, the task is fitted anew from its start whenever they have doubled.
    """

    def __init__(
        self,
        viewer: Viewer,
        settings: FitSettings,
        *,
        ordinary: Sequence[Gold],
        old_slots: Sequence[int],
        uses_prior: bool,
    ) -> None:
        self._viewer, self._settings, self._ordinary = viewer, settings, ordinary
        self._old_slots, self._uses_prior = old_slots, uses_prior
        posterior = viewer.posterior
        self._start = {name: one.clone() for name, one in posterior.named_buffers(recurse=False)}
        self._seen: set[int] = set()
        self._raw: list[Gold] = []
        self._texts: list[Gold] = []
        self._words = self._words_at_once = 0

    @torch.no_grad()
    def absorb(
        self,
        golds: Sequence[Gold],
        labels: Sequence[str],
        *,
        with_own: bool,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> int:
        """Fit the inherited and child labels and, `with_own`, the rest. Return the steps taken."""
        keys = [hash(gold.description) for gold in golds]
        unseen = [gold for gold, key in zip(golds, keys, strict=True) if key not in self._seen]
        self._seen.update(keys)
        self._raw += [gold for gold in unseen if gold.is_raw]
        if not (texts := [gold for gold in unseen if not gold.is_raw]):
            return 0
        is_first, self._words = not self._words, self._words + count_words(texts)
        fits_in_one = self._words <= self._settings.sitting_words
        self._texts = self._texts + texts if fits_in_one else []
        is_due = fits_in_one and self._words >= 2 * self._words_at_once
        if is_due:
            for name, tensor in self._start.items():
                setattr(self._viewer.posterior, name, tensor.clone())
            texts, self._words_at_once = self._texts, self._words
        parts, steps = list(self._parts(texts)), 0
        for done, part in enumerate(parts):
            on_progress(done, len(parts))
            sitting = self._sitting(part, labels, with_unannotated=is_due or is_first)
            steps += sitting.fit_inherited() + (with_own and sitting.fit_own())
            steps += sitting.fit_children()
        on_progress(len(parts), len(parts))
        return steps

    @torch.no_grad()
    def calibrate(self, golds: Sequence[Gold], labels: Sequence[str]) -> None:
        """After gradient steps: let unannotated text have its say, and remember the examples."""
        replace(self._closing_sitting(golds, labels), uses_prior=False, is_trained=True).fit_own()

    @torch.no_grad()
    def blend(self, golds: Sequence[Gold], labels: Sequence[str], shares: dict[int, float]) -> None:
        """After gradient steps: solve these new slots afresh, and keep a share of each solution.

        Unannotated text has its say in that alone. Against a network that fits its examples
        without doubt, it would erase a label that is common in such text.
        """
        self._closing_sitting(golds, labels).fit_own()
        posterior = self._viewer.posterior
        for slot, share in shares.items():
            posterior.weights[slot] *= share
            posterior.recall_offsets[slot] *= share
            posterior.prior_shares[slot] = share

    def _closing_sitting(self, golds: Sequence[Gold], labels: Sequence[str]) -> Sitting:
        """The one that follows gradient steps, on as many annotated texts as it holds."""
        part = next(self._parts([gold for gold in golds if not gold.is_raw]))
        return self._sitting(part, labels, with_unannotated=True)

    def _sitting(
        self, golds: Sequence[Gold], labels: Sequence[str], *, with_unannotated: bool
    ) -> Sitting:
        posterior = self._viewer.posterior
        fitted = {*self._old_slots, *posterior.curvature_labels.tolist()}
        slots = self._viewer.table.slots(labels)
        return Sitting(
            viewer=self._viewer,
            settings=self._settings,
            golds=golds,
            labels=labels,
            ordinary=self._ordinary if with_unannotated else (),
            raw=self._raw if with_unannotated else (),
            new=[slot for slot in slots if slot not in fitted and not posterior.from_prior[slot]],
            uses_prior=self._uses_prior,
        )

    def _parts(self, golds: Sequence[Gold]) -> Iterator[Sequence[Gold]]:
        """Equal random parts of at most about `sitting_words`, which bounds the memory."""
        count = -(-count_words(golds) // self._settings.sitting_words)
        shuffled = random.Random(0).sample(golds, len(golds)) if count > 1 else golds
        return (shuffled[first::count] for first in range(min(count, len(golds))))


def start_posterior(
    encoder: Encoder, prior: EntityPrior | None, golds: Sequence[Gold]
) -> Posterior:
    """Around `prior`, or else standardized by the features of `golds`."""
    if prior is not None:
        with torch.random.fork_rng(devices=[]):
            return Posterior.around(prior).to(encoder.device)
    posterior = Posterior(feature_width=encoder.width, variance_floor=VARIANCE_FLOOR)
    posterior.to(encoder.device).standardizer.observe(features_of(encoder, golds))
    return posterior


@cache
def ordinary_golds(lang: str) -> Sequence[Gold]:
    """The shipped ordinary text. A tokenizer of its own keeps it out of the pipeline's strings."""
    passages = read_ordinary(lang, "training")
    return list(map(Gold.raw, spacy.blank(lang).pipe(passages))) if passages else []
