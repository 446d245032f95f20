"""From audio and transcripts to labelled frames: encoder states beside a forced alignment."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairhear.corpus.audio import AudioError, Clip, clips
from fairhear.corpus.ledger import Ledger
from fairhear.corpus.table import has_values
from fairhear.errors import InputError
from fairhear.models.alignment import NO_SPELLING, Alignment, align_tokens, ctc_loss
from fairhear.models.listen import Model, frames_of_rows
from fairhear.models.phones import align_rows
from fairhear.runtime.cache import Entry
from fairhear.scoring.normalize import normalize_texts
from fairhear.scoring.score import marked_to_ignore

# Alignment needs memory for every frame and sound together.
LONGEST_SECONDS = 120
# All frames are held in memory, about 0.55 GB an hour at 768 dimensions.
MOST_HOURS = 25


@dataclass(frozen=True, eq=False)
class Frames:
    """`row` is each frame's utterance in `table`. `ctc_loss` is per utterance, and may be NaN."""

    table: pl.DataFrame
    states: NDArray[np.float32]
    labels: NDArray[np.str_]
    row: NDArray[np.intp]
    times: NDArray[np.float64]
    ctc_loss: NDArray[np.float64]
    hours: float
    ledger: Ledger

    @property
    def speakers(self) -> pl.Series:
        return self.table["speaker"].gather(self.row)


def label_frames(table: pl.DataFrame, model: Model, layer: int, labels: str, name: str) -> Frames:
    """`labels` is `phones` or `tokens`. `name` is what messages call this corpus."""
    usable, ledger = _usable_rows(table, name)
    entries, unread = frames_of_rows(usable, model, layer)
    heard = list(entries)
    usable = usable.join(unread.rows, on="id", how="anti", maintain_order="left")
    texts = normalize_texts(usable["text"], "default", model.language).to_list()
    losses, alignments = _by_tokens(heard, texts, model, align=labels == "tokens")
    if labels == "phones":
        phones, lost = align_rows(usable, texts, {})
        reasons = iter(lost.rows.select("reason", "detail").iter_rows())
        alignments = [row or Alignment.failed(*next(reasons)) for row in phones]
    failures = zip(usable["id"], alignments, strict=True)
    unaligned = Ledger.from_entries(
        (i, a.failure, a.detail or None) for i, a in failures if a.failure
    )
    if 2 * len(unaligned) > usable.height:
        id_, reason, detail = unaligned.rows.row(0)
        raise InputError(
            f"{len(unaligned):,} of the {usable.height:,} utterances of {name} cannot be aligned. "
            f"The first is {id_}: {reason}{f' ({detail})' if detail else ''}. Check --language; "
            "--labels tokens aligns with the model's own vocabulary and needs no dictionary."
        )

    rows = table["id"].is_in(usable["id"].implode()).arg_true()
    ctc_losses = np.full(table.height, np.nan)
    ctc_losses[rows.to_numpy()] = losses
    kept = [each for each in zip(rows, heard, alignments, strict=True) if not each[2].failure]
    return Frames(
        table,
        _move_states([entry for _, entry, _ in kept]),
        np.concatenate([a.labels_at(e["times"] + e["step"] / 2) for _, e, a in kept]),
        np.concatenate([np.full(len(entry["times"]), row, np.intp) for row, entry, _ in kept]),
        np.concatenate([entry["times"] for _, entry, _ in kept]),
        ctc_losses,
        sum(float(entry["seconds"]) for _, entry, _ in kept) / 3600,
        ledger + unread + unaligned,
    )


def _usable_rows(table: pl.DataFrame, name: str) -> tuple[pl.DataFrame, Ledger]:
    if not has_values(table, "text"):
        raise InputError(f"There are no transcripts in {name}. Use --column text=NAME.")
    seconds = pl.Series([_seconds(clip) for clip in clips(table)], dtype=pl.Float64)
    ledger, kept = Ledger(), pl.repeat(True, table.height, eager=True)
    for reason, rows in (
        ("not transcribed", table["text"].is_null()),
        ("marked to ignore", marked_to_ignore(table["text"])),
        (f"longer than {LONGEST_SECONDS} seconds", seconds > LONGEST_SECONDS),
    ):
        ledger += Ledger.of(table["id"].filter(kept & rows), reason)
        kept &= ~rows
    if not kept.any():
        raise InputError(
            f"No utterance of {name} has a transcript and lasts {LONGEST_SECONDS} seconds or "
            "less. Split long recordings into rows with an offset and a duration."
        )
    if (hours := float(seconds.filter(kept).sum()) / 3600) > MOST_HOURS:
        raise InputError(
            f"There are {hours:,.0f} hours in {name}, and the limit is {MOST_HOURS}. "
            "Value a part at a time, with --where."
        )
    return table.filter(kept), ledger


def _seconds(clip: Clip) -> float:
    try:
        return clip.seconds()
    except AudioError:
        return 0.0  # The encoder's pass puts it in the ledger.


def _by_tokens(
    heard: list[Entry], texts: list[str], model: Model, *, align: bool
) -> tuple[list[float], list[Alignment]]:
    """Each transcript's CTC loss per token and, if wanted, its alignment."""
    if model.source.kind != "ctc":
        return [np.nan] * len(heard), []
    from fairhear.models.ctc import CtcVocabulary

    vocabulary = CtcVocabulary(model.source, model.language)
    losses, alignments = [], []
    for entry, text in zip(heard, texts, strict=True):
        if (tokens := vocabulary.encode(text)) is None:
            losses.append(np.nan)
            alignments.append(Alignment.failed(NO_SPELLING, text))
            continue
        emissions, blank = entry["emissions"], vocabulary.blank
        losses.append(ctc_loss(emissions, tokens, blank) / max(len(tokens), 1))
        if align:
            names = vocabulary.names(tokens)
            alignments.append(
                align_tokens(emissions, entry["emission_times"], tokens, names, blank)
            )
    return losses, alignments


def _move_states(entries: list[Entry]) -> NDArray[np.float32]:
    """One array, filled as the pieces are let go, so that they are never held twice."""
    ends = np.cumsum([len(entry["states"]) for entry in entries])
    states = np.empty((ends[-1], entries[0]["states"].shape[1]), np.float32)
    for end, entry in zip(ends, entries, strict=True):
        piece = entry.pop("states")
        states[end - len(piece) : end] = piece
    return states
