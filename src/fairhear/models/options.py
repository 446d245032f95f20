"""The options of every command that can run a recogniser."""

import re
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self
from urllib.parse import urlsplit

from fairhear.corpus.options import OfCorpus
from fairhear.errors import InputError
from fairhear.options import (
    MODELS,
    UNRECORDED,
    Kind,
    OnCluster,
    RecogniserOrName,
    choice,
    listed,
    number,
    whole,
)

if TYPE_CHECKING:
    from fairhear.models.source import Model

EXTERNAL = "A function or server as the recogniser"


def _address(flag: str, url: object) -> str:
    """A bad one is not repeated in the message, as it may hold a secret."""
    try:
        parts = urlsplit(text := str(url).strip().rstrip("/"))
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise InputError(f"{flag}: give an address such as http://localhost:8000/v1.")
    if re.search("[@?#]", text):
        raise InputError(
            f"{flag}: results record the address, so give it without a user, a password or a "
            "query. A key goes in FAIRHEAR_API_KEY."
        )
    return text.removesuffix("/audio/transcriptions")


ServerUrl = Annotated[str | None, Kind("URL", _address, recorded=False), EXTERNAL]


@dataclass(frozen=True, kw_only=True)
class Recognising(OfCorpus, OnCluster):
    language: Annotated[str, Kind("CODE")] = "auto"
    """The language of the speech, as a code such as en or hi. auto is the one that a Whisper
    fine-tune names, and otherwise en.
    """
    precision: Annotated[str, choice("auto", "float32", "bfloat16", "float16"), MODELS] = "auto"
    """The recogniser's arithmetic. auto is float32 on a CPU, and half precision on a GPU."""

    server: ServerUrl = None
    """An OpenAI-compatible server that has the recogniser, such as http://localhost:8000/v1. Any
    key comes from FAIRHEAR_API_KEY.
    """
    concurrency: Annotated[int, whole(1), UNRECORDED, EXTERNAL] = 4
    """The most requests to the server at once."""
    timeout: Annotated[float, number("SECONDS", 0.01), UNRECORDED, EXTERNAL] = 120
    """How long to wait for each of its answers."""
    model_version: Annotated[str | None, Kind("TEXT", recorded=False), EXTERNAL] = None
    """Your name for the function or server as it is now. Only with one do later runs use its
    cached output.
    """
    resume: Annotated[bool | None, Kind(typed_as=bool, recorded=False), EXTERNAL] = None
    """Keep what a stopped run had finished. By default a server's is kept, and not a function's."""

    def with_recogniser(self, name: RecogniserOrName | None) -> "tuple[Self, Model | None]":
        """These options with language and precision settled, and the recogniser if one is named."""
        if name is None:
            if self.server is not None or self.model_version is not None:
                flag = "--model-version" if self.server is None else "--server"
                raise InputError(f"{flag} has no use without a recogniser. Name one too.")
            return replace(self, language="en") if self.language == "auto" else self, None

        from fairhear.models.recognisers.whisper_language import UNSTATED

        model = self.recogniser(name, self.server, self.model_version)
        language = "en" if model.language == UNSTATED else model.language
        return replace(self, language=language, precision=model.precision), model

    def recogniser(
        self,
        name: RecogniserOrName,
        server: str | None = None,
        version: str | None = None,
        role: str = "",
    ) -> "Model":
        """A command with several gives each further one a `role`."""
        from fairhear.models.external.source import Server, find_external
        from fairhear.models.precision import settled_precision
        from fairhear.models.source import Model, ModelSource, find_recogniser

        source: ModelSource
        address = None if server is None else Server(server, self.concurrency, self.timeout)
        if not (external := find_external(name, address)):
            if version is not None:
                raise InputError("--model-version is for a function or a server. Leave it out.")
            source = find_recogniser(str(name))
        elif version:
            source = external.at_version(str(version))
        else:
            paths = [each for each in listed(self.corpus) if isinstance(each, str | PathLike)]
            source = external.for_run(
                [role, *(str(Path(p).absolute()) for p in paths)], self.resume
            )
        language = source.language if self.language == "auto" else self.language
        precision = settled_precision(self.precision, source, self.device, bool(self.scheduler))
        return Model(source, language, self.device, precision=precision)
