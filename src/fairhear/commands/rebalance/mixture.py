"""A training corpus as it grows towards its target: first from a pool, then by copies."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from fairhear.cohorts.gate.coverage import losses_by_side, side_names
from fairhear.cohorts.labelling import IN_COHORT, with_labels
from fairhear.commands.rebalance.amount import MEMBER, Amount
from fairhear.commands.rebalance.options import RebalanceOptions
from fairhear.commands.rebalance.oversampling import with_copies, with_pool_rows
from fairhear.commands.rebalance.pool import GIVEN, Pool
from fairhear.commands.rebalance.result import PoolUse, Rebalancing
from fairhear.commands.rebalance.teacher_check import TeacherCheck
from fairhear.corpus.durations import SECONDS, with_seconds
from fairhear.corpus.save import Conversion
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.table import column_or_null
from fairhear.training.teacher import TEXT_SOURCE


@dataclass(frozen=True, eq=False)
class Mixture:
    """`rows` holds the corpus's own rows, then those from the pool, then the copies."""

    rows: pl.DataFrame
    before: Amount
    wanted_seconds: float
    ledger: Ledger
    sides: pl.DataFrame = field(repr=False)
    """The `side` of each `id` that was read, whether or not it was left out."""
    pool_rows: int = 0
    pool: PoolUse | None = None
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, table: pl.DataFrame, member: pl.Series, options: RebalanceOptions) -> "Mixture":
        # A trainer can do nothing with these, so they must not count towards a share.
        ledger = Ledger.of(table["id"].filter(table["text"].is_null()), "not transcribed")
        rows = table.with_columns(member.alias(MEMBER)).drop_nulls("text")
        rows, unread = with_seconds(rows, "the corpus")
        before, sides = Amount.of(rows), table.select("id", side=side_names(member))
        wanted = 3600 * (options.hours or 0)
        if options.share is not None:
            wanted = before.seconds_short_of(float(options.share))
        return cls(rows, before, wanted, ledger + unread, sides)

    @property
    def missing_seconds(self) -> float:
        return self.wanted_seconds - float(self.rows[SECONDS][self.before.utterances :].sum())

    def with_pool(
        self, pool: Pool, test: pl.DataFrame | None, values: pl.DataFrame | None
    ) -> "Mixture":
        rows = self.rows
        drawn, use = pool.draw(rows, self.missing_seconds, test, values)
        notes = pool.notes_on(drawn)
        if drawn.height:
            source = column_or_null(rows, TEXT_SOURCE, pl.String).cast(pl.String).fill_null(GIVEN)
            added = pool.as_training_rows(drawn, rows["text"])
            rows = with_pool_rows(rows.with_columns(source), added)
        return replace(self, rows=rows, pool_rows=drawn.height, pool=use, notes=notes)

    def with_copies(self, most: int, seed: int) -> "Mixture":
        return replace(self, rows=with_copies(self.rows, self.missing_seconds, most, seed))

    def require_cohort(self, name: str) -> None:
        if not self.before.cohort_hours:
            raise InputError(
                f"The corpus has no speech in the cohort {name}, so there is none to repeat. "
                "Check the cohort against the corpus's values, or give a --pool."
            )

    @property
    def manifest(self) -> pl.DataFrame:
        return with_labels(self.rows.drop(SECONDS, MEMBER), self.rows[MEMBER].alias(IN_COHORT))

    def result(
        self,
        written: Conversion | None,
        check: TeacherCheck | None,
        notes: tuple[Note, ...],
        settings: dict[str, Any],
    ) -> Rebalancing:
        """The amounts are those of the file, without any row that its writer could not use."""
        unwritten = written.ledger if written else Ledger()
        is_kept = ~pl.col("id").is_in(unwritten.rows["id"].implode())
        first, last = self.before.utterances, self.before.utterances + self.pool_rows
        drawn, copies = self.rows[first:last].filter(is_kept), self.rows[last:].filter(is_kept)
        after, added = Amount.of(self.rows.filter(is_kept)), pl.concat([drawn, copies])
        reached = float(added[SECONDS].sum()) >= self.wanted_seconds - 1e-3
        added_sides = self.rows[first:].select("id", side=side_names(self.rows[MEMBER][first:]))
        ledger = self.ledger + unwritten
        return Rebalancing(
            table=self.manifest.filter(is_kept),
            before=self.before,
            after=after,
            from_pool=Amount.of(drawn),
            copies=Amount.of(copies),
            most_copies=max(copies["uniq"].unique_counts()) if copies.height else 0,
            reached=reached,
            pool=self.pool,
            check=check,
            ledger=ledger,
            left_out_by_side=losses_by_side(pl.concat([self.sides, added_sides]), ledger),
            notes=notes,
            settings=settings,
            out=str(written.out) if written else None,
            format=written.format if written else None,
        )
