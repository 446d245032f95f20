"""From labelled frames to the tables of a valuation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.aligners.alignment import SILENCE
from fairhear.valuation.frames.labelled import Frames, Numbering
from fairhear.valuation.frames.projection import Projection
from fairhear.valuation.frames.proxy import tune_k
from fairhear.valuation.frames.queries import COHORT, REST, UNKNOWN, Probes, Sides
from fairhear.valuation.priority.ordering import priorities
from fairhear.valuation.removal_curves import frame_map, removal_curves
from fairhear.valuation.shapley.cached import Played, shapley_values
from fairhear.valuation.suspects.discriminant import second_opinion
from fairhear.valuation.suspects.suspicion import suspicions
from fairhear.valuation.tables import Tables

SAMPLED_FRAMES = 20_000
NO_OTHER_SPEAKER = "no validation frame is from another speaker"

# For tuning K, coverage and the figures. The values themselves use every dimension.
_DIMENSIONS = 64
_TUNING_FRAMES, _TUNING_PROBES = 150_000, 5000


@dataclass(frozen=True)
class Settings:
    k: int | None
    """None to tune it."""
    utility: str
    players: str
    mode: str
    validation_frames: int | None
    figures: bool
    seed: int
    device: str


@dataclass(frozen=True, eq=False)
class Labelled:
    """`member` has an entry for each row of `frames.table`, if a cohort was asked for."""

    frames: Frames
    member: pl.Series | None

    @property
    def sides(self) -> Sides:
        if self.member is None:
            return np.full(self.frames.table.height, REST, np.int8)
        return self.member.cast(pl.Int8).fill_null(UNKNOWN).to_numpy()


def value_frames(
    train: Labelled, valid: Labelled | None, labels: Numbering, settings: Settings
) -> Tables:
    """No frame is ever a neighbour of a validation frame from its own speaker."""
    frames, points, seed = train.frames, train.frames.points, settings.seed
    probes = _probes(train, valid, settings)
    project = Projection(points, _DIMENSIONS, seed)
    k, tuning = (settings.k, None) if settings.k else _tuned(frames, probes, project, seed)

    played = _play(frames, probes, k, settings)
    by_frame = _columns(played, train.member is not None)
    by_row = {name: frames.sums(values) for name, values in by_frame.items()}
    mean_value = by_row["value"] / np.maximum(frames.counts, 1)
    unvalued = frames.table["id"].filter(np.isnan(by_row["value"]) & (frames.counts > 0))
    ledger = frames.ledger + Ledger.of(unvalued, NO_OTHER_SPEAKER)
    worth, given = by_row.get("cohort_value", by_row["value"]), probes if valid else None
    priority = priorities(frames, train.sides, worth, given, project, seed, settings.device)
    if settings.players == "utterances":
        whole = _columns(_play(frames, probes, k, settings, points.row), train.member is not None)
        missing = np.full(frames.table.height - 1 - points.row[-1], np.nan)
        by_row = {name: np.r_[values, missing] for name, values in whole.items()}

    opinion = second_opinion(points, frames.step, seed)
    utterances = frames.table.select("id", "speaker").with_columns(
        pl.Series("value", by_row.pop("value")),
        pl.Series("mean_value", mean_value),
        *suspicions(frames, played.values, opinion, labels.get(SILENCE)),
        pl.Series("priority", priority),
        *(pl.Series(name, values) for name, values in by_row.items()),
        *([] if train.member is None else [train.member.alias("in_cohort")]),
        ctc_loss=frames.ctc_loss,
        seconds=frames.seconds,
        frames=frames.counts,
    )
    reasons = ledger.rows.select("id", left_out="reason")
    times = frames.times.astype(np.float64).round(4)
    ids, names = frames.table["id"].gather(points.row), labels.names(points.labels)
    curves = atlas = None
    if settings.figures:
        curves = removal_curves(frames, probes.points, project, k, settings.utility, seed)
        atlas = frame_map(points, project, labels, seed)
    return Tables(
        utterances.fill_nan(None).join(reasons, on="id", how="left", maintain_order="left"),
        pl.DataFrame({"id": ids, "time": times, "label": names, **by_frame}, nan_to_null=True),
        _checks(probes, played, labels),
        *(k, tuning, played.mode, played.agreement, curves, atlas),
        ledger=ledger,
    )


def _probes(train: Labelled, valid: Labelled | None, settings: Settings) -> Probes:
    source, points = valid or train, train.frames.points
    if points.states.shape[1] != (width := source.frames.points.states.shape[1]):
        raise InputError(
            f"The corpus has {points.states.shape[1]} features a frame, and the validation corpus "
            f"has {width}. Take both from the same model and layer."
        )
    if not np.ptp(points.speakers) and points.speakers[0] in source.frames.points.speakers:
        raise InputError(
            f"The corpus has one speaker, {train.frames.table['speaker'][int(points.row[0])]}, and "
            "frames are valued against other speakers. Give --validation a corpus of others alone."
        )
    most = settings.validation_frames or (None if valid else SAMPLED_FRAMES)
    random = np.random.default_rng(settings.seed)
    probes = Probes.draw(source.frames.points, source.sides, most, random)
    if source.member is not None and COHORT not in probes.sides:
        raise InputError("No frame of the cohort is left to value against. Give it more speech.")
    return probes


def _tuned(
    frames: Frames, probes: Probes, project: Projection, seed: int
) -> tuple[int, pl.DataFrame]:
    """Each speaker is held out in turn, so that the validation corpus plays no part if it can."""
    points, random = frames.points, np.random.default_rng([seed, 6])
    asked = points if np.ptp(points.speakers) else probes.points
    known = project(points.sample(_TUNING_FRAMES, random))
    return tune_k(known, project(asked.sample(_TUNING_PROBES, random)))


def _play(
    frames: Frames, probes: Probes, k: int, settings: Settings, players: NDArray[Any] | None = None
) -> Played:
    train, valid = frames.points, probes.points
    return shapley_values(
        *(train.states, train.labels, valid.states, valid.labels, k),
        train_groups=train.speakers,
        valid_groups=valid.speakers,
        parts=probes.sides,
        weights=probes.weights,
        players=players,
        utility=settings.utility,
        mode=settings.mode,
        seed=settings.seed,
        device=settings.device,
    )


def _columns(played: Played, for_cohort: bool) -> dict[str, NDArray[np.float64]]:
    if not for_cohort:
        return {"value": played.values}
    cohort, rest = played.part_values[COHORT], played.part_values[REST]
    return {"value": played.values, "cohort_value": cohort, "rest_value": rest}


def _checks(probes: Probes, played: Played, labels: Numbering) -> pl.DataFrame:
    sides = pl.lit(pl.Series(probes.sides))
    return pl.select(
        label=labels.names(probes.points.labels),
        predicted=labels.names(played.predictions),
        weight=pl.Series(probes.weights),
        in_cohort=pl.when(sides != UNKNOWN).then(sides == COHORT),
    )
