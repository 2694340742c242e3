"""Files that hold a prior on entities, and the choice of one for an encoder."""

import json
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from importlib.resources import as_file, files
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from spacy_crup.encoding.encoder import Encoder
from spacy_crup.encoding.settings import ENCODERS
from spacy_crup.errors import CrupError
from spacy_crup.prior.network import EntityPrior

SHIPPED = "shipped"

_PROBE = ("The", "committee", "met", "in", "Lisbon", "on", "Tuesday", ".")
# An int8 copy of the encoder is above 0.99, and a fine-tuned relative of it far below.
_SAME_ENCODER = 0.97


def probe(encoder: Encoder) -> Tensor:
    """Features that tell encoders apart, whatever they are called and wherever they lie."""
    return encoder.forward_trained(encoder.forward_frozen([_PROBE]), encoder.upper)[4].detach()


def choose_prior(setting: str | None, encoder: Encoder) -> EntityPrior | None:
    """The prior that `setting` names. Of the shipped ones, that for this encoder, if any."""
    if setting is None:
        return None
    features = probe(encoder).cpu()
    if setting == SHIPPED:
        return next((deepcopy(one) for one in shipped_priors() if _fits(one, features)), None)
    if not _fits(prior := read_prior(Path(setting)), features):
        raise CrupError(
            f"The prior {setting} was trained for another encoder, or for other depths of it. "
            f"Train one for this encoder with `spacy-crup train-prior`."
        )
    return prior


def shipped_priors() -> Iterator[EntityPrior]:
    """They are shared, and must stay as they are."""
    return map(_read_shipped, ENCODERS)


@cache
def _read_shipped(name: str) -> EntityPrior:
    with as_file(files("spacy_crup") / "prior" / f"{name}.safetensors") as path:
        return read_prior(path)


def read_prior(path: Path) -> EntityPrior:
    try:
        with safetensors.safe_open(path, framework="pt") as file, torch.random.fork_rng(devices=[]):
            prior = EntityPrior(**json.loads(file.metadata()["arguments"]))
            prior.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except OSError as error:
        raise CrupError(f"Cannot read the prior {path}: {error}.") from error
    except (safetensors.SafetensorError, KeyError, RuntimeError, TypeError) as error:
        raise CrupError(f"{path} is not a prior that `spacy-crup train-prior` wrote.") from error
    return prior.requires_grad_(False)


def write_prior(prior: EntityPrior, path: Path, *, about: dict[str, str]) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in prior.state_dict().items()}
    metadata = about | {"arguments": json.dumps(prior.arguments)}
    path.write_bytes(safetensors.torch.save(tensors, metadata))


def _fits(prior: EntityPrior, features: Tensor) -> bool:
    if len(features) != len(prior.probe):
        return False
    theirs, ours = prior.standardizer(torch.stack([prior.probe, features]))
    return bool(torch.cosine_similarity(theirs, ours, dim=0) > _SAME_ENCODER)
