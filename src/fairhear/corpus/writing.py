"""What the writers share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

import polars as pl

from fairhear.corpus.audio_errors import AudioError
from fairhear.corpus.ledger import Ledger
from fairhear.corpus.table import AUDIO_BYTES, has_values
from fairhear.errors import InputError, counted

if TYPE_CHECKING:
    from fairhear.corpus.audio import Clip

T = TypeVar("T")


@dataclass(frozen=True)
class Written:
    """What a writer had to change, and the rows that it could not write."""

    notes: tuple[str, ...] = ()
    ledger: Ledger = field(default_factory=Ledger)


def for_each_clip(
    table: pl.DataFrame, work: Callable[["Clip"], T]
) -> tuple[pl.DataFrame, list[T], Ledger]:
    """The rows whose audio could be used, the result for each, and a ledger of the rest."""
    from fairhear.corpus.audio import clips

    results = []
    failures = []
    for clip in clips(table):
        try:
            results.append(work(clip))
        except AudioError as error:
            failures.append((clip.id, error.reason, str(error)))
            if len(failures) > table.height / 2:
                raise InputError(
                    f"Most of the audio of {counted(table.height, 'utterance')} is unusable, "
                    f"starting with {failures[0][0]}: {failures[0][2]}. Check the paths."
                ) from None
    ledger = Ledger.from_entries(failures)
    return table.join(ledger.rows, on="id", how="anti", maintain_order="left"), results, ledger


def require_audio_files(table: pl.DataFrame, format_name: str) -> None:
    from fairhear.corpus.audio import require_audio

    require_audio(table)
    if has_values(table, AUDIO_BYTES):
        raise InputError(
            f"{format_name} points to audio files, and this corpus holds its audio inside. "
            "Convert it --to audiofolder first."
        )
