"""Everything that spaCy finds by name, with its defaults.

Every `Language()` imports this module, so the heavy imports wait inside the functions. The
settings are explained in docs/configuration.md.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from spacy.language import Language
from spacy.util import registry
from thinc.api import Model

if TYPE_CHECKING:
    from spacy_crup.pipeline.crup import CrupRecognizer
    from spacy_crup.pipeline.fscil import FscilRecognizer

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_ENCODER = {
    "@architectures": "spacy_crup.Encoder.v1",
    "name": DEFAULT_ENCODER,
    "depths": [0.17, 0.5, 0.83],
    "top_first_piece": False,
    "word_shapes": True,
    "trained_depth": 0.0,
    "train_embeddings": False,
    "window": 256,
    "cache_megabytes": 1024,
    "mixed_precision": True,
}

_SHARED_SETTINGS: dict[str, Any] = {
    "thresholds": {},
    "overwrite_labels": [],
    "overwrite_threshold": 0.7,
    "encoder_rate": 0.05,
}

_SHARED_META: dict[str, Any] = {
    "assigns": ["doc.ents", "token.ent_iob", "token.ent_type"],
    "default_score_weights": {
        "ents_retained_f": 1.0,
        "ents_f": 0.0,
        "ents_agreement": 0.0,
        "ents_p": None,
        "ents_r": None,
        "ents_per_type": None,
    },
}


@registry.architectures("spacy_crup.Encoder.v1")
def make_encoder(
    name: str,
    depths: list[float],
    top_first_piece: bool,
    word_shapes: bool,
    trained_depth: float,
    train_embeddings: bool,
    window: int,
    cache_megabytes: int,
    mixed_precision: bool,
) -> Model:
    from spacy_crup.encoding.settings import EncoderSettings
    from spacy_crup.pipeline.model import EncoderModel

    settings = EncoderSettings(
        depths=tuple(depths),
        top_first_piece=top_first_piece,
        word_shapes=word_shapes,
        trained_depth=trained_depth,
        train_embeddings=train_embeddings,
        window=window,
        cache_megabytes=cache_megabytes,
        mixed_precision=mixed_precision,
    )
    return EncoderModel(name, settings)


@registry.architectures("spacy_crup.PrototypeTagger.v1")
def make_prototype_tagger(
    encoder: Model,
    hidden_width: int,
    projection: Literal["gaussian", "point"],
    projection_width: int,
    scheme: Literal["IOB", "IO"],
    corrected: bool = True,
) -> Model:
    from spacy_crup.nn.prototype_head import PrototypeHead
    from spacy_crup.pipeline.model import TaggerModel

    head = PrototypeHead(
        hidden_width=hidden_width,
        projection=projection,
        projection_width=projection_width,
        scheme=scheme,
        corrected=corrected,
    )
    return TaggerModel(encoder, head)


@registry.architectures("spacy_crup.CrfTagger.v1")
def make_crf_tagger(encoder: Model, hidden_width: int) -> Model:
    from spacy_crup.nn.crf_head import CrfHead
    from spacy_crup.pipeline.model import TaggerModel

    return TaggerModel(encoder, CrfHead(hidden_width=hidden_width))


@Language.factory(
    "crup_ner",
    default_config={
        "model": {
            "@architectures": "spacy_crup.PrototypeTagger.v1",
            "encoder": _ENCODER,
            "hidden_width": 192,
            "projection": "gaussian",
            "projection_width": 64,
            "scheme": "IOB",
            "corrected": True,
        },
        "objective": "contrastive",
        "temperature": 0.1,
        "regularizer_weight": 0.2,
        "distance_weight": 0.98,
        "sequence_loss": True,
        "contrastive_words": 96,
        "prototype_update": "bsdc",
        "prototype_memory": 200,
        "augment": False,
        "relabel": True,
        "replay_share": 0.1,
        **_SHARED_SETTINGS,
    },
    **_SHARED_META,
)
def make_crup_ner(
    nlp: Language,
    name: str,
    model: Model,
    objective: Literal["contrastive", "cross_entropy"],
    temperature: float,
    regularizer_weight: float,
    distance_weight: float,
    sequence_loss: bool,
    contrastive_words: int,
    prototype_update: Literal["bsdc", "replace", "mean"],
    prototype_memory: int,
    augment: bool,
    relabel: bool,
    replay_share: float,
    thresholds: dict[str, float],
    overwrite_labels: list[str],
    overwrite_threshold: float,
    encoder_rate: float,
) -> "CrupRecognizer":
    settings = dict(locals())
    from spacy_crup.pipeline.crup import CrupRecognizer, CrupSettings

    return CrupRecognizer(nlp, name, model, CrupSettings.pick(settings))


@Language.factory(
    "fscil_crf_ner",
    default_config={
        "model": {
            "@architectures": "spacy_crup.CrfTagger.v1",
            "encoder": _ENCODER,
            "hidden_width": 64,
        },
        "protect_old_labels": True,
        "real_loss": "likelihood",
        "path_count": 10,
        "replay_weight": 1.0,
        "replay_samples": 50,
        "replay_batch": 5,
        "inversion_start": "real",
        "inversion_steps": 30,
        "inversion_rate": 0.1,
        "inversion_length": 8,
        "adversarial_weight": 10.0,
        "match_all_tokens": False,
        **_SHARED_SETTINGS,
    },
    **_SHARED_META,
)
def make_fscil_crf_ner(
    nlp: Language,
    name: str,
    model: Model,
    protect_old_labels: bool,
    real_loss: Literal["sequence", "marginal", "likelihood"],
    path_count: int,
    replay_weight: float,
    replay_samples: int,
    replay_batch: int,
    inversion_start: Literal["real", "noise"],
    inversion_steps: int,
    inversion_rate: float,
    inversion_length: int,
    adversarial_weight: float,
    match_all_tokens: bool,
    thresholds: dict[str, float],
    overwrite_labels: list[str],
    overwrite_threshold: float,
    encoder_rate: float,
) -> "FscilRecognizer":
    settings = dict(locals())
    from spacy_crup.pipeline.fscil import FscilRecognizer, FscilSettings

    return FscilRecognizer(nlp, name, model, FscilSettings.pick(settings))


@registry.callbacks("spacy_crup.begin_task.v1")
def make_begin_task(labels: list[str] | None = None) -> Callable[[Language], None]:
    """For `[initialize.after_init]`: spaCy never initializes a component that it sources."""
    from spacy_crup.pipeline.callbacks import begin_task

    return lambda nlp: begin_task(nlp, labels)


@registry.callbacks("spacy_crup.forget_words.v1")
def make_forget_words() -> Callable[[Language], Language]:
    """For `[training.before_to_disk]`: keeps the corpus's words out of the saved strings."""
    from spacy_crup.pipeline.callbacks import without_words

    return without_words
