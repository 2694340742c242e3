"""Unannotated everyday text that ships with the package."""

from importlib.resources import files
from typing import Literal


def read_ordinary(lang: str, part: Literal["training", "report"]) -> list[str]:
    """Passages to train on, or others to check old labels on. Some languages have none."""
    resource = files(__name__) / lang / f"{part}.txt"
    return resource.read_text("utf-8").splitlines() if resource.is_file() else []
