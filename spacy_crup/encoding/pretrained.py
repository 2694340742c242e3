"""Fetch models from the Hugging Face hub or a folder, quietly, and with clear errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoTokenizer, TokenizersBackend
from transformers.utils import logging

from spacy_crup.encoding.hub import Origin, find_origin, find_revision, privately
from spacy_crup.encoding.words import Vocabulary
from spacy_crup.errors import CrupError

#: Without its files, transformers makes a tokenizer of little more than the special tokens.
_FEWEST_PIECES = 10
#: BERT's, and the only one in use that is lost to rounding.
_TINY_EPSILON = 1e-12


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Wrap `from_pretrained` calls for `name`. Their notes on unused weights are not shown."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    previous_hook = logging.set_tqdm_hook(
        lambda factory, arguments, options: factory(*arguments, **options | {"disable": True})
    )
    try:
        with privately():
            yield
    except CrupError:
        raise
    except Exception as error:  # The hub, its HTTP client and each file format have their own.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        advice = "No folder has that name, so check it, and your connection to the hub."
        if "trust_remote_code" in str(error):
            cause, advice = "It needs code of its own, which is never run.", "Choose another."
        elif Path(name).is_dir():
            advice = "Use a complete copy."
        raise CrupError(f"Could not load the model '{name}': {cause} {advice}") from error
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(previous_hook)


class Checkpoint:
    """A model's files, all from one revision. Code that comes with them is never run."""

    def __init__(self, name: str) -> None:
        self.name = name
        with fetching(name):
            self._revision = find_revision(name)
            self._options = {"revision": self._revision, "trust_remote_code": False}
            self.config = AutoConfig.from_pretrained(name, **self._options)
        # A config may name a kernel on the hub for either of these.
        self.config._attn_implementation = self.config._experts_implementation = None

    def origin(self) -> Origin:
        with fetching(self.name):
            return find_origin(self.name, self._revision)

    def model(self, auto_class: Any) -> Any:
        """In float32. Refuses a checkpoint whose missing weights transformers would make up."""
        options = {"config": self.config, "dtype": torch.float32, "output_loading_info": True}
        # By default, transformers swaps layers for kernels that it downloads, and does so again
        # at every change between training and evaluation.
        options["use_kernels"] = False
        # An unused pooler that the checkpoint lacks comes out the same every time.
        with fetching(self.name), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            model, found = auto_class.from_pretrained(self.name, **options, **self._options)
        # Nothing here reads the pooler, which most fine-tuned checkpoints leave out.
        if missing := sorted(key for key in found["missing_keys"] if "pooler" not in key):
            raise CrupError(
                f"The checkpoint of '{self.name}' lacks {len(missing):,} weights, such as "
                f"{missing[0]}. Use a complete copy, with the config.json that it was saved with."
            )
        return model

    def tokenizer(self) -> Any:
        """Of the plain class that a saved pipeline loads, which needs only a tokenizer.json."""
        with fetching(self.name):
            own = AutoTokenizer.from_pretrained(self.name, **self._options)
        if len(own) - len(own.all_special_tokens) < _FEWEST_PIECES:
            raise CrupError(
                f"The model '{self.name}' has no tokenizer files, so it would see every word as "
                f"unknown. Save its tokenizer beside the weights, with tokenizer.save_pretrained."
            )
        backend = Tokenizer.from_str(Vocabulary.of(own).tokenizer_json)
        return TokenizersBackend(
            tokenizer_object=backend, pad_token=own.pad_token, unk_token=own.unk_token
        )


def restore_epsilon(transformer: Any) -> None:
    """spacy-transformers loads a config as JSON with ten decimals, which turns 1e-12 into 0."""
    if getattr(transformer.config, "layer_norm_eps", None) == 0:
        transformer.config.layer_norm_eps = _TINY_EPSILON
        for module in transformer.modules():
            if getattr(module, "eps", None) == 0:
                module.eps = _TINY_EPSILON
