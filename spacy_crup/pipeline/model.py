"""The Thinc models: spacy-transformers owns the encoder's weights, a PyTorch wrapper the head's."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, cast
from weakref import WeakKeyDictionary

import safetensors.torch
import srsly
import torch
from spacy.tokens import Doc
from spacy_transformers.architectures import create_TransformerModel_v3
from spacy_transformers.data_classes import HFObjects
from spacy_transformers.span_getters import get_doc_spans
from thinc.api import Model, PyTorchWrapper_v3, get_torch_default_device
from transformers import AutoModel

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.encoding.hub import PINNED, Origin
from spacy_crup.encoding.int8.encoder import Int8Encoder, Int8Model
from spacy_crup.encoding.pretrained import Checkpoint
from spacy_crup.encoding.settings import EncoderSettings, default_encoder, full_name
from spacy_crup.encoding.transformer import TransformerEncoder
from spacy_crup.errors import CrupError
from spacy_crup.pipeline.decoding import Decoder, Found
from spacy_crup.pipeline.head import Head
from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.pipeline.shim import confine
from spacy_crup.prior.files import choose_tuning

# Each model's `Encoder`, and the weights that it was made for, which loading replaces. Kept here,
# its caches, which have seen the training text, stay out of copies and pickles.
_ENCODERS: WeakKeyDictionary[Model, tuple[object, Encoder]] = WeakKeyDictionary()


class EncoderModel(Model):
    """Loads and saves what our own `Encoder` runs: a `TransformerModel`, or else an int8 graph."""

    def __init__(self, settings: EncoderSettings) -> None:
        layers = [_empty_transformer(settings.name or "")]
        attrs = {"int8": None, "origin": None, "tuned_for": None}
        super().__init__("crup_encoder", _not_callable, layers=layers, attrs=attrs)
        self.settings = settings

    @property
    def source(self) -> str:
        """The hub name or folder that the weights came from."""
        return self.layers[0].attrs["name"]

    @property
    def origin(self) -> Origin:
        """Earlier formats recorded only the name."""
        known = PINNED[self.source].license if self.source in PINNED else ""
        return self.attrs["origin"] or Origin(revision="", license=known, license_text="")

    @property
    def encoder(self) -> Encoder:
        if get_torch_default_device().type == "mps":
            raise CrupError(
                "Apple's GPU has no double precision, which decoding needs. Call "
                "spacy.require_cpu() before loading this pipeline, or leave out --gpu-id."
            )
        owner, int8 = cast(Any, self.layers[0]), self.attrs["int8"]
        weights = int8 or owner.transformer
        made_for, encoder = _ENCODERS.get(self, (None, None))
        if encoder is None or made_for is not weights:
            if int8:
                encoder = Int8Encoder(int8, self.settings, device=get_torch_default_device())
            else:
                encoder = TransformerEncoder(owner.transformer, owner.tokenizer, self.settings)
            _ENCODERS[self] = (weights, encoder)
        return encoder

    @property
    def size_bytes(self) -> int:
        """That of the weights and the vocabulary."""
        int8, owner = self.attrs["int8"], cast(Any, self.layers[0])
        weights = len(int8["graph"]) if int8 else _size_of(owner.transformer)
        return weights + len(self.encoder.wordpieces.vocabulary.tokenizer_json)

    def use_int8(self, int8: Int8Model) -> None:
        """Run and save `int8` from now on, and let go of the float weights."""
        self.attrs["int8"] = int8
        self.layers[0] = _empty_transformer(self.source)
        _ENCODERS.pop(self, None)

    def download(self, lang: str | None) -> None:
        """Fetch the weights that the settings name, or else the default for the language."""
        owner, name = self.layers[0], full_name(self.settings.name or default_encoder(lang))
        checkpoint = Checkpoint(name)
        tokenizer, transformer = checkpoint.tokenizer(), checkpoint.model(AutoModel)
        loaded = HFObjects(tokenizer, transformer.to(get_torch_default_device()), None)
        self.attrs["origin"] = checkpoint.origin()
        owner.attrs["name"] = name
        owner.attrs["set_transformer"](owner, loaded)

    @property
    def trained_weights(self) -> dict[str, torch.Tensor]:
        """By name, in the half precision in which a prior's file holds them."""
        weights = cast(Any, self.layers[0]).transformer.named_parameters()
        return {name: weight.detach().half() for name, weight in weights if weight.requires_grad}

    def replace_weights(self, weights: dict[str, torch.Tensor]) -> None:
        cast(Any, self.layers[0]).transformer.load_state_dict(weights, strict=False)
        _ENCODERS.pop(self, None)

    def tune_for(self, prior_setting: str | None) -> None:
        """Take the layers that were tuned for that prior, if it has any for this encoder."""
        if found := choose_tuning(prior_setting, self.encoder):
            prior, tuning = found
            self.replace_weights(tuning.weights)
            self.attrs["tuned_for"] = prior.mark


class TaggerModel(Model):
    """`predict` maps docs to their entities. Only the component can train it."""

    def __init__(self, encoder: Model, head: Head, decoder_class: type[Decoder] = Decoder) -> None:
        if not isinstance(encoder, EncoderModel):
            raise CrupError(
                f"The model's encoder is a '{encoder.name}', but must be a spacy_crup.Encoder.v2. "
                f"The component runs its encoder itself, so it cannot share or listen to another."
            )
        wrapper = PyTorchWrapper_v3(
            head.eval(), serialize_model=_head_to_bytes, deserialize_model=_head_from_bytes
        )
        super().__init__("crup_tagger", _forward, layers=[encoder, wrapper])
        self.encoder_model = encoder
        self.head, self.decoder_class = head, decoder_class

    @property
    def is_initialized(self) -> bool:
        return self.head.feature_width > 0

    @property
    def encoder(self) -> Encoder:
        if not self.is_initialized:
            raise CrupError("The component has no encoder until it learns its first label.")
        return self.encoder_model.encoder

    @property
    def size_bytes(self) -> int:
        return self.encoder_model.size_bytes + _size_of(self.head)

    def build(self) -> None:
        """Make the head, once the encoder has its weights."""
        self.head.build(self.encoder_model.encoder.width)
        self.head.to(get_torch_default_device()).eval()

    def parameters(self) -> Iterator[tuple[str, torch.nn.Parameter]]:
        """Those of the head, whose names start with "head.", and of any trained layers."""
        yield from self.head.named_parameters("head")
        if (upper := self.encoder.upper) is not None:
            yield from upper.named_parameters()

    def clear_gradients(self) -> None:
        for _, weight in self.parameters():
            weight.grad = None

    def trained_state(self) -> dict[str, torch.Tensor]:
        """Every tensor that training can change, itself and not a copy."""
        state = self.head.state_dict(prefix="head.")
        weights = self.parameters()
        return state | {name: weight.data for name, weight in weights if weight.requires_grad}

    def copy_state(self) -> dict[str, torch.Tensor]:
        return {name: tensor.clone() for name, tensor in self.trained_state().items()}

    def restore_state(self, state: dict[str, torch.Tensor]) -> None:
        """Take back what `copy_state` gave, in place."""
        for name, tensor in self.trained_state().items():
            tensor.copy_(state[name])


def _size_of(module: torch.nn.Module) -> int:
    return sum(tensor.nbytes for tensor in module.state_dict().values())


def _empty_transformer(name: str) -> Model:
    return confine(create_TransformerModel_v3(name, get_doc_spans, {}, {}))


def _forward(
    model: TaggerModel, docs: Sequence[Doc], is_train: bool
) -> tuple[list[list[Found]], Callable[..., NoReturn]]:
    if not model.is_initialized:
        return [[] for _ in docs], _not_callable
    decoder = model.decoder_class(model.encoder, model.encoder.upper, model.head, LabelTable())
    return decoder(docs), _not_callable


def _not_callable(*arguments: Any, **options: Any) -> NoReturn:
    raise CrupError("This model is run and trained only by its own component.")


def _head_to_bytes(head: Head) -> bytes:
    weights = {name: tensor.cpu().contiguous() for name, tensor in head.state_dict().items()}
    return srsly.msgpack_dumps(
        {"shape": json.dumps(head.describe()), "weights": safetensors.torch.save(weights)}
    )


def _head_from_bytes(head: Head, data: bytes, device: torch.device) -> Head:
    saved = cast(dict[str, Any], srsly.msgpack_loads(data))
    head.cpu().restore(json.loads(saved["shape"]), safetensors.torch.load(saved["weights"]))
    return head.to(device).eval()
