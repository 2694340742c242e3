"""Fetch models from the Hugging Face hub or a folder, quietly, and with clear errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from transformers.utils import logging

from spacy_crup.errors import CrupError


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Wrap `from_pretrained` calls for `name`. Their notes on unused weights are not shown."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    previous_hook = logging.set_tqdm_hook(
        lambda factory, arguments, options: factory(*arguments, **options | {"disable": True})
    )
    try:
        yield
    except CrupError:
        raise
    except Exception as error:  # The hub, its HTTP client and each file format have their own.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise CrupError(
            f"Could not load the model '{name}': {cause} "
            f"Check its name and your connection, or give the path of a local copy."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(previous_hook)
