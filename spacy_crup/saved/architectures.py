"""The `.v1` architectures that saved configs name."""

from typing import Any

from spacy.util import registry
from thinc.api import Model

from spacy_crup.papers.crup.settings import PrototypeHeadSettings
from spacy_crup.papers.fscil.settings import CrfHeadSettings
from spacy_crup.saved import settings as saved
from spacy_crup.settings import with_settings


@registry.architectures("spacy_crup.Encoder.v1")
@with_settings()
def make_encoder(settings: saved.SavedEncoderSettings) -> Model:
    from spacy_crup.pipeline.model import EncoderModel

    return EncoderModel(settings)


@registry.architectures("spacy_crup.PrototypeTagger.v1")
@with_settings(saved.OF_PROTOTYPE_HEAD)
def make_prototype_tagger(encoder: Model, settings: PrototypeHeadSettings, **retired: Any) -> Model:
    from spacy_crup.linear.revising import RevisingDecoder
    from spacy_crup.pipeline.model import TaggerModel
    from spacy_crup.saved.heads import SavedPrototypeHead

    saved.warn_of_retired(retired, saved.OF_PROTOTYPE_HEAD)
    residual = settings.residual and retired.get("corrected", True)
    head = SavedPrototypeHead(settings.model_copy(update={"residual": residual}))
    return TaggerModel(encoder, head, RevisingDecoder)


@registry.architectures("spacy_crup.CrfTagger.v1")
@with_settings(saved.OF_CRF_HEAD)
def make_crf_tagger(encoder: Model, settings: CrfHeadSettings, **retired: Any) -> Model:
    from spacy_crup.linear.revising import RevisingDecoder
    from spacy_crup.pipeline.model import TaggerModel
    from spacy_crup.saved.heads import SavedCrfHead

    saved.warn_of_retired(retired, saved.OF_CRF_HEAD)
    return TaggerModel(encoder, SavedCrfHead(settings), RevisingDecoder)
