"""What the writers share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

import polars as pl

from fairhear.audio.errors import AudioError, Failures
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.table import AUDIO_BYTES, has_values

if TYPE_CHECKING:
    from fairhear.audio.clips import Clip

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
    from fairhear.audio.clips import clips

    results = []
    failures = Failures(table.height)
    for row, clip in enumerate(clips(table)):
        try:
            results.append(work(clip))
        except AudioError as error:
            failures.add(row, clip.id, error)
    ledger = failures.ledger()
    return table.join(ledger.rows, on="id", how="anti", maintain_order="left"), results, ledger


def require_audio_files(table: pl.DataFrame, format_name: str) -> None:
    from fairhear.audio.clips import require_audio

    require_audio(table)
    if has_values(table, AUDIO_BYTES):
        raise InputError(
            f"{format_name} points to audio files, and this corpus holds its audio inside. "
            "Convert it --to audiofolder first."
        )
