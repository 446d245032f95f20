"""How likely each transcript is to be wrong, where, and what it should be."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit

from fairhear.arrays import AnyArray, Floats, Floats32, Ints32, Ints64
from fairhear.models.aligners.alignment import NO_ALIGNMENT, NOT_ALIGNED, OVERRUNS
from fairhear.table import speaker_numbers
from fairhear.valuation.frames.labelled import Frames
from fairhear.valuation.shapley.arrays import relative_to_mean
from fairhear.valuation.suspects.discriminant import Predictions

# An aligner that fails on an utterance writes nothing for it.
_UNALIGNED = NOT_ALIGNED, NO_ALIGNMENT, OVERRUNS
_FITTED_ROWS = 1000
_FEWEST_SPEAKERS = 10
# A log likelihood ratio of wrong to right, fitted together with the weights of the disputes.
_OFFSET, _OF_SPANS, _OF_RIVALS = -4.9, 2.1, 4.5
# Set by judgement, not fitted.
_IF_UNALIGNED = 3.0
# Without a witness, the spans count for more beside the rivals.
_OF_RIVALS_ALONE = 2.45
# From this evidence, a dispute points to the word. From this ratio, its words are suggested.
_TELLING, _LIKELY = 2.0, 1.0


class _Signal(NamedTuple):
    """Evidence is positive where a frame speaks against its label.

    A span's sum counts by its logarithm after `floor` is added, so that a small one means little.
    """

    evidence: AnyArray
    row: Ints32
    times: Floats32
    floor: float
    weight: float


def suspicions(
    frames: Frames,
    values: Floats,
    predicted: Predictions,
    silence: int | None,
    rivals: Floats,
    disputes: pl.DataFrame,
) -> pl.DataFrame:
    """For each row: `suspicion`, which ranks its `log_ratio`; `start`, `end` and `word`; and
    the best of the witness's disputes, applied to it as a `suggestion`.
    """
    rows = _doubtful_spans(frames, values, predicted, silence)
    against = np.bincount(disputes["row"], disputes["evidence"].exp(), rows.height)
    unaligned = frames.ledger.rows.filter(pl.col("reason").is_in(_UNALIGNED))["id"]
    is_unaligned = frames.table["id"].is_in(unaligned.implode())
    of_rivals = _OF_RIVALS if disputes.height else _OF_RIVALS_ALONE
    others = of_rivals * rivals + np.log1p(against) + _IF_UNALIGNED * is_unaligned.to_numpy()
    score, log_ratio = pl.col("score"), pl.col("log_ratio")
    rows = rows.with_columns(log_ratio=_OFFSET + _OF_SPANS * (score - score.median()) + others)
    rows = rows.with_row_index("row").cast({"row": pl.Int64})

    best = disputes.filter(pl.col("evidence") > _TELLING).sort("evidence", maintain_order=True)
    best = best.unique("row", keep="last")
    rows = rows.update(_spans_of(best, frames), on="row")
    rows = rows.join(best["row", "mended"], on="row", how="left", maintain_order="left")
    rank = log_ratio.rank() / (log_ratio.count() + 1)
    return rows.select(
        pl.when(is_unaligned).then(1.0).otherwise(rank).alias("suspicion"),
        *("start", "end"),
        word=_words_at(rows, frames.words),
        suggestion=pl.when(log_ratio > _LIKELY).then("mended"),
        log_ratio=log_ratio,
    )


def _spans_of(disputes: pl.DataFrame, frames: Frames) -> pl.DataFrame:
    """Of the words in dispute, or of a missing word's neighbour, with the pauses around them.

    Speech that the transcript lacks is aligned as a pause.
    """
    before, said = (pl.col(name).str.count_matches(r"\S+") for name in ("before", "said"))
    first = pl.when(said == 0).then(before.clip(1) - 1).otherwise(before)
    places = disputes.select("row", first=first, stop=first + said.clip(1))
    ends = pl.Series(frames.seconds).gather(frames.words["row"])
    words = frames.words.select(
        pl.col("row").cast(pl.Int64),
        at=pl.int_range(pl.len()).over("row"),
        start=pl.col("end").shift().over("row").fill_null(0),
        end=pl.coalesce(pl.col("start").shift(-1).over("row"), ends),
    )
    inside = words.join(places, on="row").filter(pl.col("at").is_between("first", "stop", "left"))
    return inside.group_by("row").agg(pl.min("start").round(3), pl.max("end").round(3))


def _doubtful_spans(
    frames: Frames, values: Floats, predicted: Predictions, silence: int | None
) -> pl.DataFrame:
    """Each row's `score` by the worst span under three signals, and its `start` and `end`."""
    size, signals = frames.table.height, _signals(frames, values, predicted)
    scores, weights = np.zeros((2, len(signals), size))
    spans = np.full((len(signals), size, 2), np.nan)
    for place, signal in enumerate(signals):
        sums, bounds = _worst_spans(signal.evidence.astype(np.float32), signal.row, size)
        if (scored := np.isfinite(sums)).any():
            score = np.log(sums[scored] + signal.floor)
            scores[place, scored], weights[place, scored] = score - np.median(score), signal.weight
            spans[place, scored] = signal.times[bounds[scored]] + np.array([0, frames.step])

    known, total = weights.any(axis=0), (scores * weights).sum(axis=0)
    score = np.divide(total, weights.sum(axis=0), out=np.full(size, np.nan), where=known)
    for difficulty in _difficulties(frames, predicted, silence):
        score = _allowing_for(difficulty, score)
    strongest = np.where(weights > 0, scores * weights, -np.inf).argmax(axis=0)
    start, end = spans[strongest, np.arange(size)].round(3).T
    return pl.DataFrame({"score": score, "start": start, "end": end}).fill_nan(None)


def _signals(frames: Frames, values: Floats, predicted: Predictions) -> list[_Signal]:
    """Their constants were set on planted errors in the training speakers of two corpora."""
    row, times, ctc = frames.points.row, frames.times, frames.regrets
    # Floors are for frames of 20 ms. A finer step adds up more frames for the same word.
    share = min(frames.step / 0.02, 1)
    disagreement = np.minimum(predicted.margin, 3) - 0.5
    harm = np.clip(-np.nan_to_num(relative_to_mean(values)), -1, 1)
    return [
        _Signal(disagreement * share, row, times, floor=1.25, weight=1),
        _Signal(ctc.nats - 0.1, ctc.row, ctc.times, floor=10, weight=1),
        _Signal(harm * share, row, times, floor=2, weight=0.25),
    ]


@njit(cache=True, nogil=True)
def _worst_spans(evidence: Floats32, row: Ints32, size: int) -> tuple[Floats, Ints64]:
    """The largest sum of consecutive frames in each row, with the first and the last of them."""
    sums, bounds = np.full(size, -np.inf), np.zeros((size, 2), np.int64)
    running, first = 0.0, 0
    for frame in range(len(evidence)):
        if running <= 0 or row[frame] != row[frame - 1]:
            running, first = 0.0, frame
        running += evidence[frame]
        if running > sums[row[frame]]:
            sums[row[frame]] = running
            bounds[row[frame], 0], bounds[row[frame], 1] = first, frame
    return sums, bounds


def _difficulties(frames: Frames, predicted: Predictions, silence: int | None) -> list[Floats]:
    """How unsure two models are of each row's speaker.

    Neither sees a transcript, so a speaker whose transcripts are all wrong is not excused.
    """
    speech = predicted.choice != silence
    speakers = speaker_numbers(frames.table)

    def by_speaker(*ratio: AnyArray) -> Floats:
        above, below = (np.bincount(speakers, np.nan_to_num(each))[speakers] for each in ratio)
        return np.asarray(above / np.where(below > 0, below, np.nan))

    return [
        by_speaker(frames.sums(predicted.uncertainty * speech), frames.sums(speech)),
        by_speaker(frames.ctc_unsure, np.isfinite(frames.ctc_unsure)),
    ]


def _allowing_for(difficulty: Floats, score: Floats) -> Floats:
    """Less the part that rises with difficulty, by a slope that wrong transcripts barely move."""
    from scipy.stats import theilslopes

    known = np.flatnonzero(np.isfinite(difficulty + score))
    fitted = known[:: len(known) // _FITTED_ROWS + 1]
    if len(np.unique(difficulty[fitted])) < _FEWEST_SPEAKERS:
        return score
    slope = max(float(theilslopes(score[fitted], difficulty[fitted]).slope), 0)
    return score - slope * np.nan_to_num(difficulty - np.median(difficulty[known]))


def _words_at(spans: pl.DataFrame, words: pl.DataFrame) -> pl.Series:
    """The word that overlaps each row's span most, or else lies nearest to it."""
    start, end = (pl.lit(spans[name]).gather(pl.col("row")) for name in ("start", "end"))
    overlap = pl.min_horizontal("end", end) - pl.max_horizontal("start", start)
    best = words.filter(start.is_not_null()).sort(overlap, descending=True, maintain_order=True)
    best = best.unique("row", keep="first")
    return pl.Series([None] * spans.height, dtype=pl.String).scatter(best["row"], best["word"])
