"""An explorer that is running."""

from dataclasses import dataclass, field
from socketserver import BaseServer
from threading import Thread
from typing import Any, Self

from fairhear.result import Result, attributes

# An endless wait cannot be interrupted on Windows.
_SECONDS_BETWEEN_CHECKS = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Explorer(Result):
    """It serves in the background until it is closed, or Python ends."""

    command = "explore"

    address: str
    """With its token, which lets anyone on this machine hear the corpus."""
    results: str
    utterances: int
    _server: BaseServer = field(kw_only=True)
    _thread: Thread = field(kw_only=True)

    def wait(self) -> None:
        """Until Ctrl-C, or until it is closed."""
        while self._thread.is_alive():
            self._thread.join(_SECONDS_BETWEEN_CHECKS)

    def close(self) -> None:
        self._server.shutdown()
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def figures(self) -> dict[str, Any]:
        return attributes(self, "address", "results", "utterances")

    def __repr__(self) -> str:
        return f"Explorer({self.address})"
