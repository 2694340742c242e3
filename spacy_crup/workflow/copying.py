"""Read text with a caller's pipeline, without keeping its words or disturbing another thread."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from pickle import PicklingError

from spacy.language import Language

#: Opens a block whose words the pipeline forgets afterwards.
Zone = Callable[[], AbstractContextManager[object]]


def private_copy(nlp: Language) -> tuple[Language, Zone]:
    """A memory zone also frees the words of every other thread's docs, so it needs a copy.

    A pipeline that cannot be copied is used as it is, and keeps the words as `nlp.pipe` does.
    """
    try:
        copy = deepcopy(nlp)
    except (TypeError, PicklingError):
        return nlp, nullcontext
    return copy, copy.memory_zone
