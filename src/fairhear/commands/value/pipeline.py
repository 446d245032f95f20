"""From labelled frames to the tables of `value`."""

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Ints32
from fairhear.commands.value.options import ValueOptions
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.aligners.alignment import SILENCE
from fairhear.scoring.normalize import normalize_texts
from fairhear.table import BOTTOM, TOP, UNKNOWN
from fairhear.training.style import in_style_of_model
from fairhear.valuation.frames.labelled import IN_COHORT, Frames, Numbering
from fairhear.valuation.frames.projection import Projection, frame_map
from fairhear.valuation.frames.proxy import tune_k, value_points
from fairhear.valuation.frames.queries import QuerySample
from fairhear.valuation.priority.ordering import priorities
from fairhear.valuation.removal_curves import Curves, removal_curves
from fairhear.valuation.shapley import Valuation
from fairhear.valuation.suspects.discriminant import classify_frames
from fairhear.valuation.suspects.namesakes import rival_margins
from fairhear.valuation.suspects.suspicion import suspicions

_SAMPLED_FRAMES = 20_000
# For tuning K, coverage and the figures. The values themselves use every dimension.
_DIMENSIONS = 64
_TUNING_FRAMES, _TUNING_QUERIES = 150_000, 5000


class Pipeline:
    """Values the frames when it is made. Its methods need their states to be on disk still."""

    def __init__(
        self, train: Frames, valid: Frames | None, labels: Numbering, options: ValueOptions
    ) -> None:
        self._train, self._labels, self._options = train, labels, options
        self._queries = _draw_queries(train, valid, options)
        self._project = Projection(train.points, _DIMENSIONS, options.seed)
        self.tuning: pl.DataFrame | None = None
        if options.k == "auto":
            self.k, self.tuning = self._tune_k()
        else:
            self.k = int(options.k)
        self.valuation = self._value(players=None)

    def frames(self) -> pl.DataFrame:
        points = self._train.points
        columns = {
            "id": self._train.table["id"].gather(points.row),
            "time": self._train.times.astype(np.float64).round(4),
            "label": self._labels.names(points.labels),
        }
        return pl.DataFrame(columns | self._columns(self.valuation), nan_to_null=True)

    def suspects(self, disputes: pl.DataFrame) -> pl.DataFrame:
        """In the order of the ids. Suggestions have the capitals and marks of the transcripts."""
        train, options, silence = self._train, self._options, self._labels.get(SILENCE)
        predicted = classify_frames(train.points, train.step, options.seed)
        texts = train.table["text"]
        rivals = rival_margins(normalize_texts(texts, "default", options.language), train.points)
        rows = suspicions(train, self.valuation.values, predicted, silence, rivals, disputes)
        if len(suggested := rows["suggestion"].is_not_null().arg_true()):
            written = in_style_of_model(rows["suggestion"][suggested], texts[suggested])
            rows = rows.with_columns(rows["suggestion"].clone().scatter(suggested, written))
        return rows

    def utterances(self, suspects: pl.DataFrame) -> pl.DataFrame:
        """In the order of the ids."""
        train, options = self._train, self._options
        values = {name: train.sums(each) for name, each in self._columns(self.valuation).items()}
        mean_value = values["value"] / np.maximum(train.counts, 1)
        worth = values.get("cohort_value", values["value"])
        queries = None if options.validation is None else self._queries
        priority = priorities(train, worth, queries, self._project, options.seed, options.device)
        if options.players == "utterances":
            by_player = self._columns(self._value(players=train.points.row))
            missing = np.full(train.table.height - 1 - train.points.row[-1], np.nan)
            values = {name: np.r_[each, missing] for name, each in by_player.items()}

        value = values.pop("value")
        table = train.table.select("id", "speaker", value=value, mean_value=mean_value)
        table = table.hstack(suspects).with_columns(priority=priority, **values)
        if options.for_cohort is not None:
            table = table.with_columns(in_cohort=train.table[IN_COHORT])
        table = table.with_columns(
            ctc_loss=train.ctc_loss, seconds=train.seconds, frames=train.counts
        )
        return table.fill_nan(None)

    def ledger(self, earlier: Ledger) -> Ledger:
        """A row that an earlier step left out keeps that step's reason."""
        train = self._train
        later = earlier.drop_from(train.ledger.rows)
        is_unvalued = np.isnan(train.sums(self.valuation.values)) & (train.counts > 0)
        reason = "no validation frame is from another speaker"
        return earlier + Ledger(later) + Ledger.of(train.table["id"].filter(is_unvalued), reason)

    def checks(self) -> pl.DataFrame:
        parts = pl.lit(pl.Series(self._queries.parts))
        return pl.select(
            label=self._labels.names(self._queries.points.labels),
            predicted=self._labels.names(self.valuation.predictions),
            weight=pl.Series(self._queries.weights),
            in_cohort=pl.when(parts != UNKNOWN).then(parts == BOTTOM),
        )

    def curves(self) -> Curves | None:
        utility, seed = self._options.utility, self._options.seed
        return removal_curves(
            self._train, self._queries.points, self._project, self.k, utility, seed
        )

    def map(self) -> pl.DataFrame | None:
        return frame_map(self._train.points, self._project, self._labels, self._options.seed)

    def _tune_k(self) -> tuple[int, pl.DataFrame]:
        """Holds out each speaker in turn, so that the validation corpus plays no part if it can."""
        points, random = self._train.points, np.random.default_rng([self._options.seed, 6])
        asked = points if np.ptp(points.speakers) else self._queries.points
        known = self._project(points.sample(_TUNING_FRAMES, random))
        return tune_k(known, self._project(asked.sample(_TUNING_QUERIES, random)))

    def _value(self, players: Ints32 | None) -> Valuation:
        return value_points(
            self._train.points,
            self._queries.points,
            self.k,
            # Parts are places in a table, where speakers of unknown cohort come last.
            parts=np.where(self._queries.parts == UNKNOWN, 2, self._queries.parts),
            weights=self._queries.weights,
            players=players,
            utility=self._options.utility,
            mode=self._options.mode,
            seed=self._options.seed,
            device=self._options.device,
        )

    def _columns(self, valuation: Valuation) -> dict[str, Floats]:
        if self._options.for_cohort is None:
            return {"value": valuation.values}
        cohort, others = valuation.part_values[BOTTOM], valuation.part_values[TOP]
        return {"value": valuation.values, "cohort_value": cohort, "rest_value": others}


def _draw_queries(train: Frames, valid: Frames | None, options: ValueOptions) -> QuerySample:
    source, points = valid or train, train.points
    if points.states.shape[1] != (width := source.points.states.shape[1]):
        raise InputError(
            f"The corpus has {points.states.shape[1]} features a frame, and the validation corpus "
            f"has {width}. Take both from the same model and layer."
        )
    if not np.ptp(points.speakers) and points.speakers[0] in source.points.speakers:
        raise InputError(
            f"The corpus has one speaker, {train.table['speaker'][int(points.row[0])]}, and "
            "frames are valued against other speakers. Give --validation a corpus of others alone."
        )
    most = options.validation_frames or (None if valid else _SAMPLED_FRAMES)
    queries = QuerySample.draw(source, most, np.random.default_rng(options.seed))
    if options.for_cohort is not None and BOTTOM not in queries.parts:
        raise InputError("No frame of the cohort is left to value against. Give it more speech.")
    return queries
