"""Libraries that only some inputs, outputs and settings need."""

from importlib import import_module
from types import ModuleType

from spacy_crup.errors import CrupError


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise CrupError(
            f"{purpose} needs {module.partition('.')[0]}, which cannot be imported ({error}). "
            f'Install it: pip install "spacy-crup[{extra}]".'
        ) from error
