"""The page's requests. Only `explain` and `save` wait for the model to learn."""

import mimetypes
import secrets
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from pydantic import BaseModel, NonNegativeInt, ValidationError
from werkzeug.exceptions import HTTPException

from spacy_crup.annotations import Entity
from spacy_crup.errors import CrupError
from spacy_crup.page.backstage import Backstage
from spacy_crup.report.candidates import probability_text
from spacy_crup.workflow.teach import AlreadyAnswered, Question, Session

# Windows would ask its registry, where other programs put types that a browser refuses.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Look(BaseModel):
    #: None stands for the text that is asked.
    text: str | None = None


class _Text(BaseModel):
    text: str


class _Edit(_Text):
    marks: list[Entity]


class _Answer(_Text):
    #: None skips the text.
    marks: list[Entity] | None
    seen: str = ""


class _Undo(BaseModel):
    #: The same for a request that is sent again, because its reply was lost.
    id: str


class _Search(_Text):
    label: str | None = None
    shown: NonNegativeInt = 0


class _Save(BaseModel):
    finish: bool


def make_app(
    session: Session, backstage: Backstage, *, token: str, stop: Callable[[], None]
) -> Flask:
    """The application answers only under `/token/`. It calls `stop` once it has finished."""
    app = Flask(__name__, static_url_path=f"/{token}")
    # Any other name would be a site that has pointed itself at this machine.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=2**20)

    @app.before_request
    def guard() -> None:
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the whole address that `spacy-crup teach` printed when it started.")
        own = f"http://{request.host}"
        if request.headers.get("Origin", own if request.method == "GET" else None) != own:
            abort(403, "Only the page itself may send this request.")
        if backstage.is_finished and request.endpoint in ("answer", "undo"):
            abort(400, "The model is finished. Run the same command to go on.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(CrupError)
    @app.errorhandler(ValidationError)
    def refuse(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return Response(error.description, error.code, mimetype="text/plain")
        status = 409 if isinstance(error, AlreadyAnswered) else 400
        return Response(str(error), status, mimetype="text/plain")

    @app.get(f"/{token}/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get(f"/{token}/progress")
    def progress() -> dict[str, Any]:
        return asdict(session.progress()) | backstage.status()

    def showing(text: str | None) -> dict[str, Any]:
        # The progress comes first, so that its version is never newer than the card.
        status, asked = progress(), session.asked()
        text = asked if text is None else text
        card = None if text is None else _card(session.look_at(text))
        return {"labels": session.labels, "asked": asked, "card": card, "progress": status}

    @app.post(f"/{token}/look")
    def look() -> dict[str, Any]:
        return showing(_Look.model_validate(request.json).text)

    @app.post(f"/{token}/edit")
    def edit() -> dict[str, Any]:
        body = _Edit.model_validate(request.json)
        session.edit(body.text, body.marks)
        return {}

    @app.post(f"/{token}/answer")
    def answer() -> dict[str, Any]:
        body = _Answer.model_validate(request.json)
        session.answer(body.text, body.marks, seen=body.seen)
        try:
            return showing(None)
        finally:
            backstage.wake()  # Only now, or the next text would share the processor with it.

    undo_once = lru_cache(lambda request_id: session.undo())

    @app.post(f"/{token}/undo")
    def undo() -> dict[str, Any]:
        step = undo_once(_Undo.model_validate(request.json).id)
        backstage.wake()
        return showing(step.text) | {"undone": step.kind}

    @app.post(f"/{token}/search")
    def search() -> dict[str, Any]:
        body = _Search.model_validate(request.json)
        return asdict(session.search(body.text, label=body.label, shown=body.shown))

    @app.post(f"/{token}/explain")
    def explain() -> dict[str, Any]:
        candidates = backstage.explain(_Text.model_validate(request.json).text)
        return {
            "candidates": [
                asdict(one) | {"probability": one.probability and probability_text(one.probability)}
                for one in candidates
            ]
        }

    @app.post(f"/{token}/save")
    def save() -> Response:
        finish = _Save.model_validate(request.json).finish
        response = jsonify(lines=backstage.save(finish=finish))
        if finish:
            response.call_on_close(stop)
        return response

    return app


def _card(question: Question) -> dict[str, Any]:
    """The page counts UTF-16 units, so it gets each word's text and offsets, and never slices."""
    text, answer, previous, words = question.text, question.answer, 0, []
    for start, end in question.words:
        words.append(
            {"start": start, "end": end, "gap": text[previous:start], "text": text[start:end]}
        )
        previous = end
    return {
        "text": text,
        "words": words,
        "spans": question.marks,
        "accepted": answer and answer.entities,
        "seen": answer.line if answer else "",
    }
