"""A baseline's hyperparameters, from `--set baseline.KEY=VALUE`."""

from collections.abc import Mapping
from typing import Any

from spacy_crup.errors import CrupError


def fill_options(defaults: Mapping[str, float], given: Mapping[str, Any]) -> dict[str, Any]:
    """A whole default asks for a whole number."""
    for key, value in given.items():
        if key not in defaults:
            known = ", ".join(defaults) or "none"
            raise CrupError(f"This method has no setting baseline.{key}. It has: {known}.")
        whole = isinstance(defaults[key], int)
        lowest = int(whole and key != "hidden_width")
        if not isinstance(value, int if whole else int | float) or value < lowest:
            kind = "a whole number" if whole else "a number"
            raise CrupError(f"baseline.{key} is {value!r}, but must be {kind}, {lowest} or more.")
    return {**defaults, **given}
