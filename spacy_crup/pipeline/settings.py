"""The settings that both components have, and the checking of their ranges."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from spacy_crup.errors import CrupError


@dataclass(frozen=True, kw_only=True)
class Settings:
    thresholds: dict[str, float]
    overwrite_labels: list[str]
    overwrite_threshold: float
    encoder_rate: float

    @classmethod
    def pick(cls, arguments: Mapping[str, Any]) -> Self:
        """The settings among a factory's arguments."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    def __post_init__(self) -> None:
        self._require("overwrite_threshold", lowest=0, highest=1)
        self._require("encoder_rate", lowest=0)
        for label, threshold in self.thresholds.items():
            require_range(f"The threshold of {label}", threshold, lowest=0, highest=1)

    def _require(self, *names: str, lowest: float, highest: float = math.inf) -> None:
        for name in names:
            require_range(
                f"The setting {name}", getattr(self, name), lowest=lowest, highest=highest
            )


def require_range(what: str, value: float, *, lowest: float, highest: float = math.inf) -> None:
    if not lowest <= value <= highest:
        wanted = f"{lowest:g} or more" if highest == math.inf else f"from {lowest:g} to {highest:g}"
        raise CrupError(f"{what} is {value}, but must be {wanted}.")
