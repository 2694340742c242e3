"""Label Studio: tasks, each with its annotations."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from spacy_crup.corpus.detection import RowFormat, Rows
from spacy_crup.corpus.keys import choose_spans_key, find_text, find_text_keys, only_string_keys
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import Coverage, Reading, TextRecord
from spacy_crup.corpus.spans import add_spans


def _is_task(row: Any) -> bool:
    return isinstance(row, dict) and isinstance(row.get("data"), dict) and "text" not in row


def _find(rows: Rows, reading: Reading) -> Iterator[TextRecord] | None:
    if not _is_task(rows.first):
        return None
    targets: dict[str, None] = {}
    controls: dict[str, Place] = {}
    for place, _, regions in _survey(rows, reading):
        targets |= {str(region.get("to_name")): None for region in regions}
        controls = {str(region.get("from_name")): place for region in regions} | controls
        if reading.texts_only and targets:
            break
    # A project can have several `Labels` tags.
    last = max(controls.values(), key=lambda place: place.line or 0, default=Place())
    control = None if reading.texts_only else choose_spans_key(controls, "controls", last, reading)
    survey = (
        (place, task["data"], [region["value"] for region in regions])
        for place, task, regions in _survey(rows, reading)
    )
    likely = [*targets, "text", *only_string_keys(rows.first["data"])]
    text_keys = find_text_keys(survey, likely, reading)
    numbers = count()

    def read_task(task: Any, place: Place) -> Iterator[TextRecord]:
        annotations, number = _annotations(task, place), str(next(numbers))
        text = find_text(task["data"], [*text_keys, *only_string_keys(task["data"])], place)
        if reading.texts_only or not annotations:
            yield TextRecord(place, text, Coverage.LEFT_OUT)
            return
        for annotation in annotations:
            record = TextRecord(place, text, annotator=_annotator(annotation), task=number)
            regions = _regions(annotation, place)
            spans = (one["value"] for one in regions if str(one.get("from_name")) == control)
            yield add_spans(record, spans, reading)

    return rows.read_each(read_task, reading)


def annotate_flat(
    record: TextRecord, row: dict[str, Any], spans: list[Any], reading: Reading
) -> None:
    """Fill `record` from a row of JSON-MIN or CSV, which is one annotation."""
    if row["annotation_id"] in (None, "") or row.get("was_cancelled") in (True, "True", "true"):
        record.coverage = Coverage.LEFT_OUT
        return
    record.coverage = Coverage.COMPLETE
    record.annotator, record.task = (
        None if row.get(key) in (None, "") else str(row[key]) for key in ("annotator", "id")
    )
    add_spans(record, spans, reading)


def _survey(rows: Rows, reading: Reading) -> Iterator[tuple[Place, Any, list[dict[str, Any]]]]:
    """Each task with the regions of all its annotations."""
    for place, task in rows:
        with reading.skipping():
            annotations = _annotations(task, place)
            yield place, task, [found for item in annotations for found in _regions(item, place)]


def _annotations(task: Any, place: Place) -> list[dict[str, Any]]:
    """The task's submitted annotations: not its predictions, drafts or skips."""
    if not _is_task(task):
        raise place.bad(f"Expected a Label Studio task with 'data', but found {show(task)}.")
    annotations = _objects(task.get("annotations") or task.get("completions"), place)
    return [
        annotation
        for annotation in annotations
        if not any(annotation.get(flag) for flag in ("was_cancelled", "skipped"))
    ]


def _regions(annotation: dict[str, Any], place: Place) -> list[dict[str, Any]]:
    """The labelled spans among the results, which also hold relations, choices and comments."""
    regions = []
    for result in _objects(annotation.get("result"), place):
        value = result.get("value")
        if isinstance(value, dict) and ("labels" in value or "hypertextlabels" in value):
            regions.append(result)
        elif result.get("type") == "labels" and isinstance(value, dict) and "start" in value:
            regions.append(result | {"value": value | {"labels": []}})  # Selected, not labelled.
        elif result.get("type") in ("labels", "paragraphlabels"):
            raise place.bad(f"Expected a labelled span of plain text, but found {show(value)}.")
    return regions


def _objects(value: Any, place: Place) -> list[dict[str, Any]]:
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise place.bad(f"Expected a list of annotations or results, but found {show(value)}.")
    return value


def _annotator(annotation: dict[str, Any]) -> str | None:
    person = annotation.get("completed_by")
    if isinstance(person, dict):
        person = person.get("email") or person.get("id")
    return None if person is None else str(person)


FORMAT = RowFormat("Label Studio", _find)
