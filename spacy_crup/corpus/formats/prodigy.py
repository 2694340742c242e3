"""What Prodigy's answers mean."""

from typing import Any

from spacy_crup.corpus import guesses
from spacy_crup.corpus.problems import Place, show
from spacy_crup.corpus.records import ANOTHER_TASK, Coverage, Reading, TextRecord
from spacy_crup.corpus.spans import find_offset_habit, read_span

_ANSWERS = ("accept", "reject", "ignore")
_BINARY_VIEWS = ("ner", "spans", "classification")
_MANUAL_VIEWS = ("ner_manual", "spans_manual", "relations")


def matches(row: dict[str, Any]) -> bool:
    # Question-answering data has an "answer" too, but none of these.
    return str(row.get("answer")).lower() in _ANSWERS or "spans" in row or "_input_hash" in row


def annotate(record: TextRecord, row: dict[str, Any], spans: list[Any], reading: Reading) -> None:
    annotator = row.get("_annotator_id") or row.get("_session_id")
    record.annotator = None if annotator is None else str(annotator)
    if "answer" not in row and "_input_hash" in row:  # A task that was queued, but never shown.
        record.coverage = Coverage.LEFT_OUT
        return
    if "answer" not in row and guesses.is_unchanged(row, spans, record.place):
        record.left_out(guesses.UNREVIEWED)
        return
    if not _asks_about_spans(row, spans):
        record.left_out(ANOTHER_TASK)
        return
    answer = _answer(row, "accept", record.place)
    is_binary = _is_binary(row, spans)
    if answer == "ignore" or (answer == "reject" and not (is_binary and spans)):
        record.coverage = Coverage.LEFT_OUT
        return
    is_exhaustive = not is_binary or (answer == "accept" and row.get("no_missing") is True)
    record.coverage = Coverage.COMPLETE if is_exhaustive else Coverage.PARTIAL
    # Rejecting several spans at once says that one is wrong, but not which.
    default = "ignore" if answer == "reject" and len(spans) > 1 else answer
    find_offset_habit(record, spans, reading)
    for span in spans:
        entities = read_span(span, record, reading)
        match _answer(span, default, record.place):
            case "accept":
                record.entities += entities
            case "reject":
                record.rejected += entities
            case _:
                record.unknown += [(entity.start, entity.end) for entity in entities]


def _answer(item: Any, default: str, place: Place) -> str:
    if not isinstance(item, dict) or "answer" not in item:
        return default
    answer = str(item["answer"]).strip().lower()
    if answer not in _ANSWERS:
        raise place.bad(f"The answer is {show(item['answer'])}, not accept, reject or ignore.")
    return answer


def _view(row: dict[str, Any]) -> Any:
    view = row.get("_view_id")
    return row.get("view_id") if view == "review" else view


def _asks_about_spans(row: dict[str, Any], spans: list[Any]) -> bool:
    """Any view can show spans, but an answer about the whole text does not vouch for them."""
    has_category = isinstance(row.get("label"), str)
    match _view(row):
        case "classification":
            return not has_category
        case "blocks":
            return bool(spans or "tokens" in row)  # The span editor needs tokens.
        case None:
            has_other_question = "answer" in row and (has_category or "options" in row)
            return not has_other_question or "spans" in row or "tokens" in row or bool(spans)
        case view:
            return view in _BINARY_VIEWS + _MANUAL_VIEWS


def _is_binary(row: dict[str, Any], spans: list[Any]) -> bool:
    """Whether the annotator judged given spans, and so said nothing about the other tokens."""
    if view := _view(row):
        return view in _BINARY_VIEWS
    # Old exports do not name the view. Binary recipes show one scored span, or merge answers.
    objects = [span for span in spans if isinstance(span, dict)]
    if any("answer" in span for span in objects):
        return True
    scored = any(isinstance(item, dict) and "score" in item for item in (row.get("meta"), *objects))
    return "answer" in row and len(spans) == 1 and scored and guesses.KEY not in row
