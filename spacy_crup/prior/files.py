"""Files that hold a prior on entities, and the choice of one for an encoder."""

import json
from importlib.resources import as_file, files
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from spacy_crup.encoding.encoder import Encoder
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
    """The prior that `setting` names. The shipped one is skipped if it is for another encoder."""
    if setting is None:
        return None
    prior = read_shipped_prior() if setting == SHIPPED else read_prior(Path(setting))
    features = probe(encoder).cpu()
    if len(features) == len(prior.probe):
        theirs, ours = prior.standardizer(torch.stack([prior.probe, features]))
        if torch.cosine_similarity(theirs, ours, dim=0) > _SAME_ENCODER:
            return prior
    if setting == SHIPPED:
        return None
    raise CrupError(
        f"The prior {setting} was trained for another encoder, or for other depths of it. "
        f"Train one for this encoder with `spacy-crup train-prior`."
    )


def read_shipped_prior() -> EntityPrior:
    with as_file(files("spacy_crup") / "prior" / "minilm.safetensors") as path:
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
