"""A client for an OpenAI-compatible chat server, at an address that the user gives."""

import os
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

import requests
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from requests.adapters import HTTPAdapter, Retry

from spacy_crup.errors import CrupError
from spacy_crup.settings import Settings

#: Settings go into result files, so the key is none. Nor is OPENAI_API_KEY read, which was not
#: meant for any other server.
KEY_VARIABLE = "SPACY_CRUP_API_KEY"
_SCHEMES = ("http://", "https://")
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)
_QUOTED_CHARACTERS = 300


class ChatSettings(Settings):
    url: str = ""
    model: str = ""
    workers: PositiveInt = 4
    retries: NonNegativeInt = 6
    backoff_seconds: NonNegativeFloat = 1.0
    timeout_seconds: PositiveFloat = 120.0

    @model_validator(mode="after")
    def _check(self) -> "ChatSettings":
        # The URL is never quoted, because a wrong one may hold a key.
        if not (self.url and self.model):
            raise ValueError(
                "llm has no default server. Give an OpenAI-compatible one with "
                "--set baseline.url=https://HOST/v1 --set baseline.model=NAME."
            )
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not set("@?#").isdisjoint(self.url) or (key and key in urlsplit(self.url).path):
            raise ValueError(
                "baseline.url goes into the result file, so it may hold no user, query or key. "
                f"Put the key in the environment variable {KEY_VARIABLE}."
            )
        if not self.url.startswith(_SCHEMES):
            raise ValueError("baseline.url must start with http:// or https://.")
        return self


class Chat:
    def __init__(self, settings: ChatSettings) -> None:
        self.settings = settings
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise CrupError(f"{KEY_VARIABLE} holds a character that no API key has. Set it again.")
        retry = Retry(
            settings.retries,
            allowed_methods=["POST"],
            status_forcelist=_PASSING_FAULTS,
            backoff_factor=settings.backoff_seconds,
            raise_on_status=False,
        )
        self._session = requests.Session()
        adapter = HTTPAdapter(pool_maxsize=settings.workers, max_retries=retry)
        for scheme in _SCHEMES:
            self._session.mount(scheme, adapter)
        self._session.auth = self._authorize

    def ask(self, messages: Sequence[Mapping[str, str]]) -> str:
        """The model's answer, which is empty if it declines."""
        settings = self.settings
        try:
            response = self._session.post(
                f"{settings.url.rstrip('/')}/chat/completions",
                json={"model": settings.model, "messages": messages, "temperature": 0},
                timeout=settings.timeout_seconds,
                allow_redirects=False,
            )
        except (requests.RequestException, ValueError) as error:
            raise self._failure("gave no answer", str(error)) from None
        if response.status_code in (401, 403):
            # Servers quote parts of the key here.
            raise self._failure(f"answered {response.status_code}", f"Check {KEY_VARIABLE}.")
        if response.status_code != 200:
            raise self._failure(f"answered {response.status_code}", response.text)
        try:
            content = response.json()["choices"][0]["message"].get("content")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._failure("sent no chat completion", response.text) from None
        return content if isinstance(content, str) else ""

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _failure(self, what: str, detail: str) -> CrupError:
        detail = detail.replace(self._key, "[key]") if self._key else detail
        detail = " ".join(detail.split())[:_QUOTED_CHARACTERS]
        return CrupError(f"The server at {self.settings.url} {what}. {detail}")
