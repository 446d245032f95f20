"""A server with OpenAI's API for transcriptions."""

import io
import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import msgspec
import soundfile
import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, MaxRetryError

from fairhear.audio.batches import Batching
from fairhear.audio.errors import REFUSED, AudioError
from fairhear.errors import InputError
from fairhear.languages import subtags
from fairhear.models.external.source import API_KEY, ExternalSource
from fairhear.models.protocols import Recogniser, Transcript, Window
from fairhear.models.recognisers.whisper_language import UNSTATED
from fairhear.models.source import Model
from fairhear.version import VERSION

# Each model takes only one of the two ways to ask for confidences, and some take neither.
_FORMATS = (
    {"response_format": "verbose_json"},
    {"response_format": "json", "include[]": "logprobs"},
    {"response_format": "json"},
)
_BAD_REQUEST = (400, 422)
# These can be one clip's fault, but not so many times in a row.
_MOST_IN_A_ROW = {400: 100, 413: 100, 415: 100, 422: 100, 500: 8}
_LONGEST_WAIT = 300
_SECONDS_TO_CONNECT = 10
_REPEAT = "Repeat the command to resume: finished clips are not sent again."


class _Scored(msgspec.Struct):
    logprob: float | None = None
    avg_logprob: float | None = None


class _Answer(msgspec.Struct):
    text: str
    segments: list[_Scored] | None = None
    logprobs: list[_Scored] | None = None

    def confidences(self) -> list[float] | None:
        logs = [each.logprob for each in self.logprobs or ()]
        logs = logs or [each.avg_logprob for each in self.segments or ()]
        known = [each for each in logs if each is not None and each <= 0]
        # Servers that have no scores fill in zeros.
        is_placeholder = not self.logprobs and not any(known)
        return None if is_placeholder or len(known) < len(logs) else [*map(math.exp, known)]


class _Retry(urllib3.Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        """Servers also send fractions, which the standard does not allow."""
        seconds = 0.0
        with suppress(InvalidHeader):
            seconds = super().parse_retry_after(retry_after)
        with suppress(ValueError):
            seconds = max(0.0, float(retry_after))
        if seconds > _LONGEST_WAIT:
            raise InputError(f"The server asks for a pause of {seconds:,.0f} s. {_REPEAT}")
        return seconds


_RETRIES = _Retry(
    total=None,
    connect=3,
    read=2,
    other=0,
    status=10,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    allowed_methods=None,
    raise_on_status=False,
    backoff_factor=0.25,
    backoff_max=4,
    backoff_jitter=0.25,
)


class ServerRecogniser(Recogniser):
    rate = 16_000

    def __init__(self, model: Model) -> None:
        assert isinstance(model.source, ExternalSource) and model.source.server
        server = model.source.server
        self.batching = Batching(threads=server.concurrency)
        self._url, self._key = f"{server.url}/audio/transcriptions", _key()
        self._fields = {"model": model.source.name}
        if (language := subtags(model.language)[0]) != UNSTATED:
            self._fields["language"] = language
        headers = {"User-Agent": f"fairhear/{VERSION}"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        timeout = urllib3.Timeout(min(_SECONDS_TO_CONNECT, server.timeout), read=server.timeout)
        # It reads neither proxies nor .netrc from the environment.
        self._pool = urllib3.PoolManager(
            headers=headers, maxsize=server.concurrency, timeout=timeout, retries=_RETRIES
        )
        self._formats: Sequence[dict[str, str]] = _FORMATS
        self._failures: Counter[int] = Counter()

    def transcribe(self, batch: Sequence[Window]) -> Iterator[Transcript]:
        for window in batch:
            soundfile.write(wav := io.BytesIO(), window.samples, self.rate, "PCM_16", format="WAV")
            for wanted in self._formats:
                response = self._post(
                    {**wanted, "file": ("audio.wav", wav.getvalue(), "audio/wav")}
                )
                if response.status not in _BAD_REQUEST:
                    break
            if response.status != HTTPStatus.OK:
                raise self._error(response)
            self._formats, self._failures = [wanted], Counter()
            yield self._transcript(response.data)

    def _post(self, fields: dict[str, Any]) -> urllib3.BaseHTTPResponse:
        try:
            return self._pool.request(
                "POST", self._url, fields=self._fields | fields, redirect=False
            )
        except HTTPError as error:
            cause = error.reason if isinstance(error, MaxRetryError) else error
            raise InputError(
                f"No answer from {self._url}: {self._quoted(cause)}. Check --server, or raise "
                f"--timeout. {_REPEAT}",
                code="server-failed",
            ) from None

    def _transcript(self, body: bytes) -> Transcript:
        try:
            answer = msgspec.json.decode(body, type=_Answer)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(
                f"{self._url} did not answer with a transcription ({error}): {self._quoted(body)}. "
                "Give --server an address that ends in /v1.",
                code="server-failed",
            ) from None
        return Transcript(answer.text.strip(), answer.confidences())

    def _error(self, response: urllib3.BaseHTTPResponse) -> InputError:
        status = response.status
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            # Without the server's own words, which often show part of the key.
            cause = f"refused the key in {API_KEY}" if self._key else f"wants a key. Set {API_KEY}"
            return InputError(f"{self._url} {cause} (status {status}).", code="bad-key")
        said, parameter = _complaint(response.data)
        detail = f"status {status}: {self._quoted(said)}"
        self._failures[status] += 1
        is_of_request = parameter in self._fields
        if self._failures[status] < _MOST_IN_A_ROW.get(status, 0) and not is_of_request:
            return AudioError(REFUSED, f"the server answered with {detail}")
        remedy = _REPEAT
        if response.get_redirect_location():
            remedy = "Audio goes only to the address given, so give the final one as --server."
        elif status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
            remedy = "Check the model's name, and that the address ends in /v1."
        return InputError(f"{self._url} answered with {detail}. {remedy}", code="server-failed")

    def _quoted(self, said: object) -> str:
        text = said.decode(errors="replace") if isinstance(said, bytes) else str(said)
        text = text.replace(self._key, f"[{API_KEY}]") if self._key else text
        return " ".join(text.split())[:300].rstrip(".")


def _complaint(body: bytes) -> tuple[object, str]:
    """What the server says, and the parameter that it blames. Only some nest it under `error`."""
    try:
        said = msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return body, ""
    error = said["error"] if isinstance(said.get("error"), dict) else said
    return error.get("message") or error, str(error.get("param"))


def _key() -> str:
    key = os.environ.get(API_KEY, "").strip()
    # urllib3 would show the key in its own complaint.
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{API_KEY} holds a line break or another character that no key has.")
    return key
