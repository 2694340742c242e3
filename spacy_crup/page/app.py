"""The page's requests. Each is one call on the session, and none of them trains."""

import secrets
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException

from spacy_crup.annotations import Entity
from spacy_crup.errors import CrupError
from spacy_crup.page.worker import Worker
from spacy_crup.workflow.teach import AlreadyAnswered, Question, Session

#: Finishes the session, and returns what to show: a list of sentences, the headline first.
Finish = Callable[[], list[str]]

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Text(BaseModel):
    text: str


class _Answer(_Text):
    #: None skips the text.
    marks: list[Entity] | None
    replace: bool = False


def make_app(
    session: Session, worker: Worker, *, token: str, finish: Finish, stop: Callable[[], None]
) -> Flask:
    """The application answers only under `/token/`. It calls `stop` after its last answer."""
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

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(CrupError)
    @app.errorhandler(ValidationError)
    def refuse(error: Exception) -> tuple[Response, int]:
        if isinstance(error, HTTPException):
            return jsonify(error=error.description), error.code or 400
        return jsonify(error=str(error)), 409 if isinstance(error, AlreadyAnswered) else 400

    @app.get(f"/{token}/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get(f"/{token}/progress")
    def progress() -> dict[str, Any]:
        return asdict(session.progress()) | {"activity": worker.activity, "error": worker.error}

    @app.get(f"/{token}/question")
    def question() -> dict[str, Any]:
        asked = _shown(session.question())
        return {"labels": session.labels, "question": asked, "progress": progress()}

    @app.post(f"/{token}/answer")
    def answer() -> dict[str, Any]:
        body = _Answer.model_validate(request.json)
        session.answer(body.text, body.marks, replace=body.replace)
        worker.wake()
        return question()

    @app.post(f"/{token}/undo")
    def undo() -> dict[str, Any]:
        session.undo()
        worker.wake()
        return question()

    @app.post(f"/{token}/guess")
    def guess() -> dict[str, Any]:
        return {"question": _shown(session.look_at(_Text.model_validate(request.json).text))}

    @app.post(f"/{token}/search")
    def search() -> dict[str, Any]:
        return asdict(session.search(_Text.model_validate(request.json).text))

    @app.post(f"/{token}/finish")
    def finished() -> Response:
        with worker.paused():
            response = jsonify(lines=finish())
        response.call_on_close(stop)
        return response

    return app


def _shown(question: Question | None) -> dict[str, Any] | None:
    """The page counts UTF-16 units, so it gets each word's text and offsets, and never slices."""
    if question is None:
        return None
    text, previous, words = question.text, 0, []
    for start, end in question.words:
        words.append(
            {"start": start, "end": end, "gap": text[previous:start], "text": text[start:end]}
        )
        previous = end
    marks = [entity._asdict() for entity in question.marks]
    return {"text": text, "words": words, "marks": marks, "answered": question.answered}
