"""Serving the page, on loopback only."""

import secrets
import socket
import threading
from collections.abc import Callable

from werkzeug.serving import WSGIRequestHandler, make_server

from spacy_crup.errors import CrupError
from spacy_crup.page.app import make_app
from spacy_crup.page.backstage import Backstage, Save
from spacy_crup.workflow.teach import Session

_LOOPBACK = "127.0.0.1"
#: Other tabs may be waiting for the end too.
_LAST_REPLY_SECONDS = 0.5


class _QuietHandler(WSGIRequestHandler):
    # A connection that the browser opens in advance and never uses must not hold a thread.
    timeout = 60

    def log(self, type: str, message: str, *args: object) -> None:
        """A log of requests would only show the token, once a second."""


def listen(port: int) -> socket.socket:
    """Take `port`, or any free one if it is 0, before the slow work of starting a session."""
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise CrupError(
            f"Cannot listen on port {port}: it is in use, or not yours to use. "
            "Choose another --port, or leave it out to take a free one."
        ) from error


def serve(
    session: Session, listener: socket.socket, *, save: Save, on_ready: Callable[[str], object]
) -> bool:
    """Serve the page, whose address `on_ready` gets. Return whether the user finished."""
    token, port = secrets.token_urlsafe(16), listener.getsockname()[1]

    def stop() -> None:
        threading.Timer(_LAST_REPLY_SECONDS, server.shutdown).start()

    with Backstage(session, save) as backstage:
        app = make_app(session, backstage, token=token, stop=stop)
        server = make_server(
            _LOOPBACK, port, app, threaded=True, request_handler=_QuietHandler, fd=listener.fileno()
        )
        on_ready(f"http://{_LOOPBACK}:{port}/{token}/")
        server.serve_forever()
    return backstage.is_finished
