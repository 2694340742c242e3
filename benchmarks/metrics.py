"""The figures of continual learning. Scores lie in [0, 1]."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from spacy.tokens import Doc

from spacy_crup.annotations import Entity
from spacy_crup.scoring import Scores, score_entities


def figures_of(scores: Scores) -> dict[str, Any]:
    return {
        "f1": scores.micro.f1,
        "precision": scores.micro.precision,
        "recall": scores.micro.recall,
        "macro_f1": scores.macro_f1,
        "per_label": {label: counts.f1 for label, counts in scores.per_label.items()},
    }


def forgetting(earlier: Iterable[Mapping[str, float]], now: Mapping[str, float]) -> float | None:
    """The mean fall of each type's F1 from its best at an earlier scored step."""
    best: dict[str, float] = defaultdict(float)
    for per_label in earlier:
        for label, f1 in per_label.items():
            best[label] = max(best[label], f1)
    return fmean(f1 - now[label] for label, f1 in best.items()) if best else None


def average_f1(
    docs: Sequence[Doc], predicted: Sequence[Sequence[Entity]], order: Sequence[str], step: int
) -> float:
    """CRUP's AF1. Task i owns a slice of the test set, scored for the types of tasks 1 to i."""
    parts = [slice(task, None, len(order)) for task in range(step)]
    return fmean(
        score_entities(docs[part], predicted[part], order[:known]).micro.f1
        for known, part in enumerate(parts, 1)
    )


def f1_where_held(docs: Sequence[Doc], predicted: Sequence[Sequence[Entity]], label: str) -> float:
    """A type's F1 on the docs that hold it, which tells a collapse from a lack of precision."""
    held = [at for at, doc in enumerate(docs) if any(one.label_ == label for one in doc.ents)]
    found = [predicted[at] for at in held]
    return score_entities([docs[at] for at in held], found, [label]).micro.f1


def strays(
    docs: Sequence[Doc], predicted: Iterable[Sequence[Entity]], labels: Sequence[str]
) -> float | None:
    """How often `labels` are found in 1,000 words of texts that should hardly hold them."""
    count = sum(entity.label in labels for entities in predicted for entity in entities)
    return 1000 * count / sum(map(len, docs)) if docs else None


def spread(values: Iterable[float]) -> dict[str, float | None]:
    """The mean, and the sample standard deviation if there are several values."""
    values = list(values)
    return {"mean": fmean(values), "deviation": stdev(values) if len(values) > 1 else None}


def summarize(rows: Sequence[Mapping[str, Any]], keys: Iterable[str]) -> dict[str, Any]:
    """The spread of each figure that any of the rows has."""
    columns = {key: [row[key] for row in rows if row.get(key) is not None] for key in keys}
    return {key: spread(values) for key, values in columns.items() if values}


def summarize_steps(runs: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> list[dict[str, Any]]:
    return summarize_by([step for run in runs for step in run["steps"]], ["step"], keys)


def summarize_by(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str], keys: Collection[str]
) -> list[dict[str, Any]]:
    """For each group of rows that agree in `columns`, its size and the spread of its figures."""
    groups: dict[tuple[Any, ...], list[Mapping[str, Any]]] = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return [
        {**dict(zip(columns, values, strict=True)), "samples": len(own), **summarize(own, keys)}
        for values, own in groups.items()
    ]


def progress_line(row: Mapping[str, Any]) -> str:
    score = f", F1 {100 * row['f1']:.1f}" if "f1" in row else ""
    return f"{row['mentions']} mentions, {row['seconds']:.0f} s{score}"
