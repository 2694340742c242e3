"""A softmax tagger on our encoder: its weights, its predictions, and its saved state."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple, Self, cast

import torch
from pydantic import NonNegativeInt
from spacy.tokens import Doc
from spacy.util import minibatch, registry
from torch import Tensor, nn

from benchmarks.baselines.network import TaggerNetwork
from benchmarks.recipe import Recipe
from spacy_crup.annotations import Entity
from spacy_crup.encoding.encoder import Encoder, Words
from spacy_crup.encoding.stack import Stack
from spacy_crup.nn.crf import LinearChain
from spacy_crup.nn.ragged import RaggedLayout
from spacy_crup.nn.tags import find_spans, label_of, transition_matrix
from spacy_crup.pipeline.model import EncoderModel
from spacy_crup.settings import Settings
from spacy_crup.words import read_words

TEXTS_AT_ONCE = 256


class Snapshot(NamedTuple):
    """A tagger's trained parts, as they were at some time."""

    network: TaggerNetwork
    upper: Stack | None


class Tagger:
    class Options(Settings):
        hidden_width: NonNegativeInt = 192

    options: Options
    network_class: ClassVar[type[TaggerNetwork]] = TaggerNetwork

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.options = recipe, self.Options(**recipe.baseline)
        settings = recipe.filled_settings
        block = {"model": settings["model"]["encoder"]}
        self._owner = cast(EncoderModel, registry.resolve(block)["model"])
        self._owner.download(recipe.lang)
        self.encoder_rate = settings["encoder_rate"]
        self.labels: list[str] = []
        self.new_network()

    @property
    def encoder(self) -> Encoder:
        return self._owner.encoder

    def predict(self, docs: Sequence[Doc]) -> list[list[Entity]]:
        texts = list(map(read_words, docs))
        found = self.find([words.texts for words in texts])
        return [
            [Entity(*words.characters(start, end), label) for start, end, label in spans]
            for words, spans in zip(texts, found, strict=True)
        ]

    @torch.no_grad()
    def find(self, texts: Sequence[Words]) -> list[list[tuple[int, int, str]]]:
        """Each text's entities by word indices, on the best path that is legal IOB2."""
        found: list[list[tuple[int, int, str]]] = [[] for _ in texts]
        usable = [index for index, words in enumerate(texts) if words and self.labels]
        for indices in minibatch(usable, TEXTS_AT_ONCE):
            chunk = [texts[index] for index in indices]
            layout = self.layout(chunk)
            tags = LinearChain(self.scores(chunk), self.transitions(), layout).argmax
            firsts, lasts = find_spans(tags)
            columns = (layout.texts[firsts], layout.positions[firsts], layout.positions[lasts])
            rows = torch.stack([*columns, label_of(tags[firsts])], dim=1).tolist()
            for text, first, last, label in rows:
                found[indices[text]].append((first, last + 1, self.labels[label]))
        return found

    def features(self, texts: Sequence[Words], model: Snapshot | None = None) -> Tensor:
        frozen = self.encoder.forward_frozen(texts, use_cache=True)
        return self.encoder.forward_trained(frozen, (model or self.encoder).upper)

    def logits(self, texts: Sequence[Words], model: Snapshot | None = None) -> Tensor:
        return (model or self).network(self.features(texts, model), self.layout(texts))

    def scores(self, texts: Sequence[Words]) -> Tensor:
        """What is decoded: (words, tags)."""
        return self.logits(texts)

    def transitions(self) -> Tensor:
        return transition_matrix(len(self.labels)).to(self.encoder.device)

    def layout(self, texts: Sequence[Words]) -> RaggedLayout:
        return RaggedLayout.of(texts, self.encoder.device)

    def new_network(self) -> None:
        torch.manual_seed(self.recipe.seed)
        network = self.network_class(self.encoder.width, self.options.hidden_width)
        self.network = network.to(self.encoder.device).eval()
        for index in range(len(self.labels)):
            self.network.add_outputs(self.output_count(index))

    def add_labels(self, labels: Sequence[str]) -> None:
        for label in (label for label in labels if label not in self.labels):
            self.network.add_outputs(self.output_count(len(self.labels)))
            self.labels.append(label)

    def output_count(self, label_index: int) -> int:
        """B and I, and for the first label O as well."""
        return 2 if label_index else 3

    def weights(self) -> dict[str, nn.Parameter]:
        upper = self.encoder.upper.named_parameters("encoder") if self.encoder.upper else ()
        named = (*self.network.named_parameters("network"), *upper)
        return {name: weight for name, weight in named if weight.requires_grad}

    def snapshot(self) -> Snapshot:
        return Snapshot(copy.deepcopy(self.network), self.encoder.snapshot())

    def continue_from(self, base: Self) -> None:
        """Take over all that `base` has learned, but not its settings."""
        own = {name: vars(self)[name] for name in ("recipe", "options", "encoder_rate")}
        vars(self).update(vars(base) | own)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        # A frozen encoder is nearly all of the bytes, and whoever restores has its own.
        left_out = {"_owner"} if self.encoder.upper is None else set()
        state = {name: value for name, value in vars(self).items() if name not in left_out}
        torch.save(state, folder / "state.pt")

    def restore(self, folder: Path) -> None:
        """Only from `save`, in the run's own work folder: the state is a pickle."""
        vars(self).update(torch.load(folder / "state.pt", weights_only=False))
