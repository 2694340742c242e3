"""Label Studio: tasks, each with its annotations."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from spacy_crup.corpus.detection import RowFormat, Rows
from spacy_crup.corpus.keys import choose_spans_key, find_text, find_text_keys, only_string_keys
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import ANOTHER_TASK, Coverage, Reading, TextRecord
from spacy_crup.corpus.spans import add_spans, parse_span


def _is_task(row: Any) -> bool:
    return isinstance(row, dict) and isinstance(row.get("data"), dict) and "text" not in row


def _find(rows: Rows, reading: Reading) -> Iterator[TextRecord] | None:
    if not _is_task(rows.first):
        return None
    setup = _Setup()
    for place, task, annotations in _survey(rows, reading):
        for annotation in annotations:
            setup.add(task, annotation, place)
        if reading.texts_only and setup.targets:
            break
    controls = {} if reading.texts_only else setup.chosen_controls(reading)
    survey = (
        (place, task["data"], [one["value"] for own in all_own for one in _regions(own, place)])
        for place, task, all_own in _survey(rows, reading)
    )
    likely = [*setup.targets, "text", *only_string_keys(rows.first["data"])]
    text_keys = find_text_keys(survey, likely, reading)
    numbers = count()

    def read_task(task: Any, place: Place) -> Iterator[TextRecord]:
        annotations, number = _annotations(task, place), str(next(numbers))
        text = find_text(task["data"], [*text_keys, *only_string_keys(task["data"])], place)
        if reading.texts_only or not annotations:
            yield TextRecord(place, text, Coverage.LEFT_OUT)
            return
        about_spans = [one for one in annotations if setup.offers_spans(task, one, place)]
        if not about_spans:
            yield TextRecord(place, text).left_out(ANOTHER_TASK)
        for annotation in _settled(about_spans, place, text, reading):
            record = TextRecord(place, text, annotator=_annotator(annotation), task=number)
            regions = [one for one in _regions(annotation, place) if _control(one) in controls]
            if regions:
                own = controls[_control(regions[0])]
                record.unsought = frozenset().union(*controls.values()) - own
            yield add_spans(record, (region["value"] for region in regions), reading)

    return rows.read_each(read_task, reading)


class _Setup:
    """What the annotations show of the labelling interfaces behind an export."""

    def __init__(self) -> None:
        self.targets: dict[str, None] = {}
        #: The labels of each control that marks spans.
        self._labels: dict[str, set[str]] = {}
        #: Where an annotation first has spans of several controls.
        self._mixed: Place | None = None
        self._last = Place()
        #: The projects in which spans were marked, and the controls that were used beside them.
        self._projects: set[str] = set()
        self._companions: set[str] = set()

    def add(self, task: dict[str, Any], annotation: dict[str, Any], place: Place) -> None:
        if not (regions := _regions(annotation, place)):
            return
        self._last = place
        self._projects |= {str(task["project"])} if task.get("project") is not None else set()
        self._companions.update(map(_control, annotation["result"]))
        if len(set(map(_control, regions))) > 1:
            self._mixed = self._mixed or place
        for region in regions:
            self.targets[str(region.get("to_name"))] = None
            span = parse_span(region["value"], place)
            labels = self._labels.setdefault(_control(region), set())
            labels.update(str(label) for label in (span.labels if span else ()) if label)

    def chosen_controls(self, reading: Reading) -> dict[str, set[str]]:
        """Controls that are used together are layers, and others come from joined projects."""
        if self._mixed is None and reading.options.spans_key is None:
            return self._labels
        chosen = choose_spans_key(self._labels, "controls", self._mixed or self._last, reading)
        return {name: labels for name, labels in self._labels.items() if name == chosen}

    def offers_spans(self, task: dict[str, Any], annotation: dict[str, Any], place: Place) -> bool:
        """Whether the annotator could have marked spans, and did not only classify the text."""
        used = set(map(_control, _objects(annotation.get("result"), place)))
        is_known = str(task.get("project")) in self._projects
        return is_known or not used or not used.isdisjoint(self._companions)


def _control(result: dict[str, Any]) -> str:
    return str(result.get("from_name"))


def _settled(
    annotations: list[dict[str, Any]], place: Place, text: str, reading: Reading
) -> list[dict[str, Any]]:
    """The annotation that was starred as the ground truth overrules the others."""
    starred = [annotation for annotation in annotations if annotation.get("ground_truth") is True]
    if len(starred) in (0, len(annotations)) or reading.options.annotator is not None:
        return annotations
    cause = "One annotation is marked as the ground truth, so the others were left out."
    reading.report(place, "overruled", cause, text=text)
    return starred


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
    """Each sound task with its annotations."""
    for place, task in rows:
        with reading.skipping():
            annotations = _annotations(task, place)
            for annotation in annotations:
                _regions(annotation, place)
            yield place, task, annotations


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
    regions, classified = [], []
    for result in _objects(annotation.get("result"), place):
        value = result.get("value")
        if isinstance(value, dict) and ("labels" in value or "hypertextlabels" in value):
            regions.append(result)
        elif isinstance(value, dict) and {"taxonomy", "start"} <= value.keys():
            classified.append(result)
        elif result.get("type") == "labels" and isinstance(value, dict) and "start" in value:
            regions.append(result | {"value": value | {"labels": []}})  # Selected, not labelled.
        elif result.get("type") in ("labels", "paragraphlabels"):
            raise place.bad(f"Expected a labelled span of plain text, but found {show(value)}.")
    # A taxonomy labels a region, unless it only adds details to one that has a label.
    taken = [_extent(region) for region in regions]
    return regions + [result for result in classified if _extent(result) not in taken]


def _extent(result: dict[str, Any]) -> tuple[Any, Any]:
    return result["value"].get("start"), result["value"].get("end")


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
