"""Naming a function or a server, and deciding which of its cached output may be used.

Either can change without notice. Unless the user names its version, each run therefore stores its
output under a name of its own, which a later run takes over only to resume it.
"""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import numpy as np

from fairhear.errors import InputError
from fairhear.models.registry import family_of_name
from fairhear.models.source import ModelSource
from fairhear.options import when_done
from fairhear.runtime.cache import cache_key, read_cache, write_cache

API_KEY = "FAIRHEAR_API_KEY"

_FUNCTION = re.compile(r"([\w.]+|.+\.py):[\w.]+")
_RESUMED_WITHIN = timedelta(days=7)


@dataclass(frozen=True)
class Server:
    url: str
    concurrency: int
    timeout: float


@dataclass(frozen=True, kw_only=True)
class ExternalSource(ModelSource):
    """Its `revision` only keys the cache."""

    function: Callable[..., Any] | None = None
    """If it was given itself, and not by name."""
    server: Server | None = None
    version: str | None = None
    resumed: str | None = None
    """When the run began that this one completes."""

    def to_dict(self) -> dict[str, str]:
        known = {
            "name": self.name,
            "revision": self.version or "unversioned",
            "server": self.server and self.server.url,
            "resumed": self.resumed,
        }
        return {key: value for key, value in known.items() if value}

    def at_version(self, version: str) -> Self:
        return replace(self, version=version, revision=self._key("version", version))

    def for_run(self, task: object, resume: bool | None) -> Self:
        """`task` tells this run from others that may have stopped, by its corpus say."""
        key, now = self._key("run", task), datetime.now(UTC)
        run, resumed = uuid4().hex, None
        if stopped := read_cache(key):
            began = datetime.fromisoformat(stopped["began"].item())
            # A server's clips were paid for. A function was as likely stopped to be changed.
            by_default = self.server is not None and now - began < _RESUMED_WITHIN
            if by_default if resume is None else resume:
                run, resumed = stopped["run"].item(), stopped["began"].item()
        if resumed:
            print(
                f"Resuming the unfinished run of {resumed}. If {self.name} has changed since, "
                "give --no-resume.",
                file=sys.stderr,
            )
        else:
            entry = {"run": run, "began": now.isoformat(timespec="seconds")}
            write_cache(key, {name: np.array(value) for name, value in entry.items()})
        when_done(partial(write_cache, key, {}))
        return replace(self, revision=run, resumed=resumed)

    def _key(self, *more: object) -> str:
        return cache_key(self.family_name, self.server and self.server.url, self.name, *more)


def is_function(name: object) -> bool:
    """No name on the hub has a colon."""
    if not isinstance(name, str):
        return callable(name)
    return bool(_FUNCTION.fullmatch(name)) and not (Path(name).is_dir() or family_of_name(name))


def find_external(name: Any, server: Server | None) -> ExternalSource | None:
    if server:
        if callable(name):
            raise InputError("With a server, give the name of its model, and not a function.")
        return ExternalSource(str(name), "", "server", server=server)
    if callable(name):
        named = name if hasattr(name, "__qualname__") else type(name)
        # Never its repr, which may show a key among its arguments.
        title = f"{getattr(named, '__module__', '')}:{named.__qualname__}"
        return ExternalSource(title, "", "function", function=name)
    return ExternalSource(name, "", "function") if is_function(name) else None
