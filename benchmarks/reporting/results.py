"""Result files: reading them, naming them, and telling which belong in one table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.experiment import Result, read_json
from benchmarks.reporting.tables import PROTOCOLS
from spacy_crup.errors import CrupError


class Scenario(NamedTuple):
    protocol: str
    corpus: str
    types: int
    split: str
    base: str

    @property
    def title(self) -> str:
        types = f"{self.types} type{'s' * (self.types != 1)}"
        start = f", from {self.base}" if self.base else ""
        return f"{self.protocol.capitalize()}: {self.corpus} {self.split}, {types}{start}"


def read_results(folder: Path, patterns: Sequence[str] = ("*.json",)) -> list[Result]:
    """In the order of the patterns, each file once. Timings and summaries are passed over."""
    paths = dict.fromkeys(path for pattern in patterns for path in sorted(folder.glob(pattern)))
    objects = (one for one in map(read_json, paths) if isinstance(one, dict))
    if not (results := [one for one in objects if one.get("protocol") in PROTOCOLS]):
        raise CrupError(f"{folder} has no benchmark result that matches {' '.join(patterns)}.")
    return results


def by_scenario(results: Sequence[Result]) -> dict[Scenario, list[Result]]:
    groups: dict[Scenario, list[Result]] = {}
    for result in results:
        groups.setdefault(scenario_of(result), []).append(result)
    return groups


def across_seeds(results: Sequence[Result]) -> list[list[Result]]:
    """Groups of results whose commands differ at most in their seed."""
    groups: dict[str, list[Result]] = {}
    for index, result in enumerate(results):
        command = re.sub(r" --seed \d+", "", result.get("command") or str(index))
        groups.setdefault(command, []).append(result)
    return list(groups.values())


def scenario_of(result: Result) -> Scenario:
    # Older few-shot results name their types only in their orders.
    labels = result.get("labels") or [one for step in result["runs"][0]["order"] for one in step]
    protocol, base = result["protocol"], result.get("base")
    start = base if isinstance(base, str) else ""
    return Scenario(protocol, result["corpus"], len(labels), result["split"], start)


def name_of(result: Result) -> str:
    """The name that the run was given, or else one made of what sets it apart."""
    if result.get("name"):
        return result["name"]
    method = None if result["method"] == "ours" else result["method"]
    config = result.get("config") if result["component"] else None
    return ", ".join(filter(None, [result["component"], method, config, *result["changes"]]))


def joint_for(result: Result, others: Sequence[Result]) -> Result | None:
    """Joint training of the same model on the same data, with the same settings if it was run."""
    if result["method"] in ("joint", "bert-tagger"):
        return None
    keys = ("component", "encoder", "limit", "test_limit", "seed")
    matching = [
        other
        for other in others
        if other["method"] == ("joint" if result["component"] else "bert-tagger")
        and scenario_of(other) == scenario_of(result)
        and set(other["labels"]) == set(result["labels"])
        and other["settings"].get("encoder") == result["settings"].get("encoder")
        and other["settings"].get("prior") == result["settings"].get("prior")
        and all(other[key] == result[key] for key in keys)
    ]
    return min(matching, key=lambda other: other["settings"] != result["settings"], default=None)
