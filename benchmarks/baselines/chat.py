"""A client for an OpenAI-compatible chat server, at an address that the user gives."""

import os
from typing import Any, Literal, NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

import openai
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from spacy_crup.errors import CrupError
from spacy_crup.settings import Settings

#: Settings go into result files, so the key is none. Nor is OPENAI_API_KEY read, which was not
#: meant for any other server.
KEY_VARIABLE = "SPACY_CRUP_API_KEY"
#: What a server answers to one text that it filters, or that is too long for it.
_REFUSALS = (400, 413, 422)
_QUOTED_CHARACTERS = 300


class ChatSettings(Settings):
    url: str = ""
    model: str = ""
    workers: PositiveInt = 4
    retries: NonNegativeInt = 10
    timeout_seconds: PositiveFloat = 120.0
    #: The other fields of each request. Some models take no temperature.
    parameters: dict[str, Any] = Field(default_factory=lambda: {"temperature": 0})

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
        if not self.url.startswith(("http://", "https://")):
            raise ValueError("baseline.url must start with http:// or https://.")
        return self


class Answer(NamedTuple):
    text: str
    fault: Literal["refused", "truncated"] | None = None
    cause: str = ""


class Chat:
    def __init__(self, settings: ChatSettings) -> None:
        self.settings = settings
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise CrupError(f"{KEY_VARIABLE} holds a character that no API key has. Set it again.")
        # The library would send OPENAI_CUSTOM_HEADERS whatever its arguments say.
        others = {name: value for name, value in os.environ.items() if name[:7] != "OPENAI_"}
        with patch.dict(os.environ, others, clear=True):
            self._client = openai.OpenAI(
                base_url=settings.url,
                api_key=self._key or "never sent",
                max_retries=settings.retries,
                timeout=settings.timeout_seconds,
                http_client=openai.DefaultHttpxClient(follow_redirects=False),
            )

    def ask(self, prompt: str, text: str) -> Answer:
        """The model's answer without its reasoning. Raises if the fault is not the text's."""
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.settings.model,
                messages=[{"role": "system", "content": prompt}, {"role": "user", "content": text}],
                extra_body=self.settings.parameters,
                extra_headers=None if self._key else {"Authorization": openai.omit},
            )
        except openai.APIStatusError as error:
            status = error.status_code
            # Servers quote parts of a key that they reject.
            detail = f"Check {KEY_VARIABLE}." if status in (401, 403) else error.response.text
            cause = self._describe(f"answered {status}", detail)
            if status in _REFUSALS:
                return Answer("", "refused", cause)
            raise CrupError(cause) from None
        except (openai.APIError, ValueError) as error:
            cause = self._describe("gave no answer", f"{error} {error.__cause__ or ''}")
            raise CrupError(cause) from None
        try:
            choice = response.http_response.json()["choices"][0]
            answer = _final_text(choice["message"].get("content"))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise CrupError(self._describe("sent no chat completion", response.text)) from None
        if choice.get("finish_reason") == "length":
            return Answer(answer, "truncated", "Raise the limit on tokens in baseline.parameters.")
        return Answer(answer)

    def _describe(self, what: str, detail: str) -> str:
        detail = detail.replace(self._key, "[key]") if self._key else detail
        detail = " ".join(detail.split())[:_QUOTED_CHARACTERS]
        return f"The server at {self.settings.url} {what}. {detail}"


def _final_text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    # The opening tag may have been in the server's template, and the closing one cut off.
    return (content or "").rpartition("</think>")[2].partition("<think>")[0]
