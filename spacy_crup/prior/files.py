"""Files that hold a prior on entities, and the choice of one for an encoder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.encoding.settings import ENCODERS
from spacy_crup.encoding.transformer import TransformerEncoder
from spacy_crup.errors import CrupError
from spacy_crup.prior.network import EntityPrior

SHIPPED = "shipped"

_PROBE = ("The", "committee", "met", "in", "Lisbon", "on", "Tuesday", ".")
# An int8 copy of the encoder is above 0.99, and a fine-tuned relative of it far below.
_SAME_ENCODER = 0.97
# How a file names the encoder's tuned weights, and the probe of the encoder before them.
_TUNED = "encoder."
_PRETRAINED_PROBE = "pretrained_probe"


class Tuning(NamedTuple):
    """What turns a pretrained encoder into the one that a prior reads."""

    #: The `probe` of the pretrained encoder.
    probe: Tensor
    #: Those of its weights that change, by name.
    weights: dict[str, Tensor]


def probe(encoder: Encoder) -> Tensor:
    """Features that tell encoders apart, whatever they are called and wherever they lie."""
    return encoder.forward_trained(encoder.forward_frozen([_PROBE]), encoder.upper)[4].detach()


def choose_prior(setting: str | None, encoder: Encoder) -> EntityPrior | None:
    """The prior that `setting` names. Of the shipped ones, that for this encoder, if any."""
    if setting is None:
        return None
    features = probe(encoder).cpu()
    if setting == SHIPPED:
        fitting = (one for one in shipped_priors() if _are_alike(one, one.probe, features))
        return deepcopy(next(fitting, None))
    prior = read_prior(Path(setting))
    if not _are_alike(prior, prior.probe, features):
        raise CrupError(
            f"The prior {setting} was trained for another encoder, or for other depths of it. "
            f"Train one for this encoder with `spacy-crup train-prior`."
        )
    return prior


def choose_tuning(setting: str | None, encoder: Encoder) -> tuple[EntityPrior, Tuning] | None:
    """The prior that `setting` names and its tuning, if that was made from this encoder."""
    if setting is None or encoder.upper is not None or not isinstance(encoder, TransformerEncoder):
        return None
    is_shipped = setting == SHIPPED
    for path in map(_shipped_path, ENCODERS) if is_shipped else [Path(setting)]:
        with _opened(path) as file:
            if _PRETRAINED_PROBE not in (names := file.keys()):
                continue
            prior = _read_shipped(path.stem) if is_shipped else read_prior(path)
            before = file.get_tensor(_PRETRAINED_PROBE)
            if _are_alike(prior, before, probe(encoder).cpu()):
                tuned = (name for name in names if name.startswith(_TUNED))
                weights = {name.removeprefix(_TUNED): file.get_tensor(name) for name in tuned}
                return prior, Tuning(before, weights)
    return None


def shipped_priors() -> Iterator[EntityPrior]:
    """They are shared, and must stay as they are."""
    return map(_read_shipped, ENCODERS)


def read_prior(path: Path) -> EntityPrior:
    with _opened(path) as file, torch.random.fork_rng(devices=[]):
        prior = EntityPrior(**json.loads(file.metadata()["arguments"]))
        prior.load_state_dict({name: file.get_tensor(name) for name in prior.state_dict()})
    return prior.requires_grad_(False)


def write_prior(
    prior: EntityPrior, path: Path, *, tuning: Tuning | None = None, about: dict[str, str]
) -> None:
    tensors = prior.state_dict()
    if tuning is not None:
        tensors[_PRETRAINED_PROBE] = tuning.probe
        tensors |= {_TUNED + name: weight for name, weight in tuning.weights.items()}
    packed = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    metadata = about | {"arguments": json.dumps(prior.arguments)}
    path.write_bytes(safetensors.torch.save(packed, metadata))


@cache
def _read_shipped(name: str) -> EntityPrior:
    return read_prior(_shipped_path(name))


def _shipped_path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.safetensors")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            yield file
    except OSError as error:
        raise CrupError(f"Cannot read the prior {path}: {error}.") from error
    except (safetensors.SafetensorError, KeyError, RuntimeError, TypeError) as error:
        raise CrupError(f"{path} is not a prior that `spacy-crup train-prior` wrote.") from error


def _are_alike(prior: EntityPrior, known: Tensor, features: Tensor) -> bool:
    if len(features) != len(known):
        return False
    theirs, ours = prior.standardizer(torch.stack([known, features]))
    return bool(torch.cosine_similarity(theirs, ours, dim=0) > _SAME_ENCODER)
