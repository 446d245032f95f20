"""The options of `explore`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from fairhear.corpus.options import OtherCorpus, Reading
from fairhear.errors import InputError
from fairhear.options import FilePath, path, whole

USUAL_PORT = 8464
_LAST_PORT = 65535


@dataclass(frozen=True)
class ExploreOptions(Reading):
    """Look at the errors in a browser, listen to them, and mend the transcripts."""

    results: Annotated[FilePath, path("RESULTS")]
    """The folder that audit, compare, rank, fix or value wrote."""
    _: KW_ONLY
    corpus: OtherCorpus = None
    """The corpus again, where its audio has moved or lies inside it, or the results lack it."""
    port: Annotated[int | None, whole(0)] = None
    """Otherwise 8464, or any free one if that is taken."""
    browser: bool = True
    """Open the address in a browser."""

    def check_together(self) -> None:
        if (self.port or 0) > _LAST_PORT:
            raise InputError(f"--port {self.port}: give a number up to {_LAST_PORT}.")
        if self.corpus is None and self.reading() != Reading():
            raise InputError("The options for reading have no use without --corpus.")
