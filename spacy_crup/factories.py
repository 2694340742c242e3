"""Everything that spaCy finds by name.

Every `Language()` imports this module, so the heavy imports wait inside the functions.
"""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.util import registry
from thinc.api import Model

from spacy_crup.encoding.settings import EncoderSettings
from spacy_crup.papers.crup.settings import CrupSettings, PrototypeHeadSettings
from spacy_crup.papers.fscil.settings import CrfHeadSettings, FscilSettings
from spacy_crup.pipeline.settings import ComponentSettings
from spacy_crup.saved.settings import OF_CRUP, OF_FSCIL
from spacy_crup.settings import with_settings

_META: dict[str, Any] = {
    "assigns": ["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"],
    "default_score_weights": {
        "ents_retained_f": 1.0,
        "ents_annotated_f": 0.0,
        "ents_f": 0.0,
        "ents_p": None,
        "ents_r": None,
        "ents_per_type": None,
        "ents_annotated_per_type": None,
    },
}


def _model_defaults(architecture: str, **head: Any) -> dict[str, Any]:
    encoder = {"@architectures": "spacy_crup.Encoder.v2", **EncoderSettings.defaults()}
    return {"@architectures": architecture, "encoder": encoder, **head}


@registry.architectures("spacy_crup.Encoder.v2")
@with_settings()
def make_encoder(settings: EncoderSettings) -> Model:
    """A pretrained transformer that turns words into features."""
    from spacy_crup.pipeline.model import EncoderModel

    return EncoderModel(settings)


@registry.architectures("spacy_crup.LinearTagger.v1")
def make_linear_tagger(encoder: Model) -> Model:
    """The model of `linear_ner`: a linear score and a CRF for each label.

    encoder: A `spacy_crup.Encoder.v2`.
    """
    from spacy_crup.linear.head import LinearHead
    from spacy_crup.linear.mentions import LinearDecoder
    from spacy_crup.pipeline.model import TaggerModel

    return TaggerModel(encoder, LinearHead(), LinearDecoder)


@registry.architectures("spacy_crup.PrototypeTagger.v2")
@with_settings()
def make_prototype_tagger(encoder: Model, settings: PrototypeHeadSettings) -> Model:
    """The model of `crup_ner`: a word's tag is that of the nearest prototype.

    encoder: A `spacy_crup.Encoder.v2`.
    """
    from spacy_crup.papers.crup.head import PrototypeHead
    from spacy_crup.pipeline.model import TaggerModel

    return TaggerModel(encoder, PrototypeHead(settings))


@registry.architectures("spacy_crup.CrfTagger.v2")
@with_settings()
def make_crf_tagger(encoder: Model, settings: CrfHeadSettings) -> Model:
    """The model of `fscil_crf_ner`: a CRF whose emissions grow by a block for each task.

    encoder: A `spacy_crup.Encoder.v2`.
    """
    from spacy_crup.papers.fscil.head import CrfHead
    from spacy_crup.pipeline.model import TaggerModel

    return TaggerModel(encoder, CrfHead(settings))


@registry.losses("spacy_crup.CrupLoss.v1")
def make_crup_loss() -> Callable[..., Any]:
    """CRUP's Eq. 8: the contrastive loss, and the regularizer toward the prototypes."""
    from spacy_crup.papers.crup.objectives import crup_loss

    return crup_loss


@registry.losses("spacy_crup.DistanceLoss.v1")
def make_distance_loss() -> Callable[..., Any]:
    """Cross-entropy on the scores that prediction goes by: the distances to the prototypes."""
    from spacy_crup.papers.crup.objectives import distance_loss

    return distance_loss


@Language.factory(
    "linear_ner",
    default_config={
        "model": _model_defaults("spacy_crup.LinearTagger.v1"),
        **ComponentSettings.defaults(),
    },
    **_META,
)
@with_settings()
def make_linear_ner(
    nlp: Language, name: str, model: Model, settings: ComponentSettings
) -> TrainablePipe:
    """A recognizer that solves a linear score for each label, and corrects earlier recognizers.

    nlp: The pipeline.
    name: The component's name in it.
    model: A `spacy_crup.LinearTagger.v1`.
    """
    from spacy_crup.linear.component import LinearRecognizer

    return _guarded(nlp, LinearRecognizer(nlp, name, model, settings))


@Language.factory(
    "crup_ner",
    default_config={
        "model": _model_defaults(
            "spacy_crup.PrototypeTagger.v2", **PrototypeHeadSettings.defaults()
        ),
        "crup_loss": {"@losses": "spacy_crup.CrupLoss.v1"},
        "distance_loss": {"@losses": "spacy_crup.DistanceLoss.v1"},
        **CrupSettings.defaults(),
    },
    **_META,
)
@with_settings(OF_CRUP)
def make_crup_ner(
    nlp: Language,
    name: str,
    model: Model,
    crup_loss: Callable[..., Any],
    distance_loss: Callable[..., Any],
    settings: CrupSettings,
    **retired: Any,
) -> TrainablePipe:
    """A recognizer that learns by contrast, with drift-compensated prototypes (CRUP).

    nlp: The pipeline.
    name: The component's name in it.
    model: A `spacy_crup.PrototypeTagger.v2`.
    crup_loss: The objective that gets a share of 1 - distance_weight.
    distance_loss: The objective that gets a share of distance_weight.
    """
    from spacy_crup.saved.components import class_for

    kind = class_for("crup_ner", model, retired)
    return _guarded(nlp, kind(nlp, name, model, settings, crup_loss, distance_loss))


@Language.factory(
    "fscil_crf_ner",
    default_config={
        "model": _model_defaults("spacy_crup.CrfTagger.v2", **CrfHeadSettings.defaults()),
        **FscilSettings.defaults(),
    },
    **_META,
)
@with_settings(OF_FSCIL)
def make_fscil_crf_ner(
    nlp: Language, name: str, model: Model, settings: FscilSettings, **retired: Any
) -> TrainablePipe:
    """A CRF recognizer that learns new labels from few examples, and replays the old ones.

    nlp: The pipeline.
    name: The component's name in it.
    model: A `spacy_crup.CrfTagger.v2`.
    """
    from spacy_crup.saved.components import class_for

    return _guarded(nlp, class_for("fscil_crf_ner", model, retired)(nlp, name, model, settings))


def _guarded(nlp: Language, component: TrainablePipe) -> TrainablePipe:
    from spacy_crup.pipeline.guard import guard_training
    from spacy_crup.pipeline.saving import guard_saving

    guard_training(nlp)
    guard_saving(nlp)
    return component


@Language.factory("crup_label_map", assigns=_META["assigns"])
def make_label_map(nlp: Language, name: str) -> Callable[..., Any]:
    """Renames or drops a stock recognizer's labels. The label edits add it and fill it in.

    nlp: The pipeline.
    name: The component's name in it.
    """
    from spacy_crup.pipeline.saving import guard_saving
    from spacy_crup.pipeline.stock import LabelMap

    guard_saving(nlp)
    return LabelMap(name)


@Language.factory("crup_rules", assigns=_META["assigns"])
def make_rules(nlp: Language, name: str) -> Callable[..., Any]:
    """Overrules the recognizers by terms, patterns and expressions. `learn` adds and fills it.

    nlp: The pipeline.
    name: The component's name in it.
    """
    from spacy_crup.pipeline.rules import Ruler
    from spacy_crup.pipeline.saving import guard_saving

    guard_saving(nlp)
    return Ruler(nlp.vocab, name)


@registry.callbacks("spacy_crup.begin_task.v1")
def make_begin_task(labels: list[str] | None = None) -> Callable[[Language], None]:
    """For `[initialize.after_init]`: spaCy never initializes a component that it sources.

    labels: The labels that the training corpus is annotated for; by default, those in it.
    """
    from spacy_crup.pipeline.callbacks import begin_task

    return lambda nlp: begin_task(nlp, labels)


@registry.callbacks("spacy_crup.extend_base.v1")
def make_extend_base(
    base: str | None = None, component: str | None = None, labels: list[str] | None = None
) -> Callable[[Language], None]:
    """For `[initialize.after_init]`: fills an empty pipeline with a base that then learns.

    base: Anything that `spacy_crup.load` opens. All of it is kept, and frozen.
    component: The factory or name of the component that learns; by default, that of `learn`.
    labels: The labels that the training corpus is annotated for; by default, those in it.
    """
    from spacy_crup.workflow.extend_base import extend_base

    return lambda nlp: extend_base(nlp, base, component, labels)


@registry.callbacks("spacy_crup.forget_words.v1")
def make_forget_words() -> Callable[[Language], Language]:
    """For `[training.before_to_disk]`: keeps the corpus's words out of the saved strings."""
    from spacy_crup.pipeline.saving import without_words

    return without_words
