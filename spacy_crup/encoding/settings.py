"""Which encoder is used, which of its layers are read, and which are trained."""

from typing import Annotated, NamedTuple, Self

from pydantic import Field, NonNegativeInt, model_validator

from spacy_crup.settings import FIXED, Settings, Share

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ACCURATE_ENCODER = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
#: The encoders that have a shipped prior, by their short names.
ENCODERS = {
    "fast": DEFAULT_ENCODER,
    "accurate": ACCURATE_ENCODER,
    "multilingual": MULTILINGUAL_ENCODER,
}
SMALLEST_WINDOW = 48


def default_encoder(lang: str | None) -> str:
    return DEFAULT_ENCODER if lang == "en" else MULTILINGUAL_ENCODER


def full_name(encoder: str) -> str:
    return ENCODERS.get(encoder, encoder)


class Tap(NamedTuple):
    """A state that is read, by each word's first piece or else by the mean of its pieces."""

    state: int
    first_piece: bool


class EncoderSettings(Settings):
    """Depths are shares of the encoder, from 0 (embeddings) to 1, so they fit any encoder."""

    name: Annotated[str | None, FIXED] = None
    """fast, accurate, multilingual, or a Hugging Face model; by default, one for the language."""
    depths: Annotated[list[Share], FIXED] = [0.17, 0.5, 0.83]
    """The layers that are read, as shares of the depth. A word is the mean of its pieces."""
    top_first_piece: Annotated[bool, FIXED] = False
    """Also read each word's first piece at the last layer, as token classifiers do."""
    word_shapes: Annotated[bool, FIXED] = True
    """Add twelve features of case, digits, punctuation and length."""
    join_characters: Annotated[bool, FIXED] = True
    """Split a run of Chinese characters into pieces as a whole, and not one character at a time."""
    trained_depth: Share = 0.0
    """The share of the layers that is trained, counted down from the highest one read."""
    train_embeddings: bool = False
    """Train the embeddings too."""
    window: Annotated[int, Field(ge=SMALLEST_WINDOW), FIXED] = 256
    """The most wordpieces in one pass, if the model allows that many."""
    passage: NonNegativeInt = 48
    """Read a text in runs of whole sentences, of at least this many wordpieces each; 0 is off."""
    cache_megabytes: int = 1024
    """Memory for the frozen layers' output in training."""
    mixed_precision: bool = True
    """Use bfloat16 on a GPU that has it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.depths and not self.top_first_piece:
            raise ValueError("The encoder reads no layer. Set depths, or top_first_piece = true.")
        if self.train_embeddings and self.trained_depth < 1:
            raise ValueError("train_embeddings = true needs trained_depth = 1.0.")
        return self

    def taps(self, layer_count: int) -> list[Tap]:
        """The states read, in the order of their features: from the top down."""
        states = sorted({round(depth * layer_count) for depth in self.depths}, reverse=True)
        top = [Tap(layer_count, first_piece=True)] if self.top_first_piece else []
        return top + [Tap(state, first_piece=False) for state in states]

    def frozen_layers(self, layer_count: int) -> int:
        """How many layers stay frozen. Training is counted down from the highest one read."""
        highest = max(tap.state for tap in self.taps(layer_count))
        return highest - round(self.trained_depth * highest)
