"""From a pool as it was read to training rows that say who wrote their text."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from fairhear.audio.clips import require_audio
from fairhear.cohorts.confidence import confidences, refuse_costs
from fairhear.cohorts.gate.coverage import losses_by_side, side_names
from fairhear.cohorts.rules import Rule
from fairhear.commands.rebalance.amount import MEMBER
from fairhear.commands.rebalance.options import RebalanceOptions
from fairhear.commands.rebalance.oversampling import speakers_in_turn
from fairhear.commands.rebalance.restyle import in_style_of
from fairhear.commands.rebalance.result import PoolUse
from fairhear.corpus.durations import with_seconds
from fairhear.corpus.overlap.leakage import TEST_SPEAKER, in_test_set, shares_clip
from fairhear.errors import InputError, counted, first_few
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.table import column_or_null, has_values
from fairhear.training.teacher import BY_MODEL, TEXT_SOURCE, Teacher

GIVEN = "given"


@dataclass(frozen=True, eq=False)
class Pool:
    """`table` has the cohort in MEMBER, and nothing of the pool's own transcripts."""

    table: pl.DataFrame
    teacher: Teacher
    options: RebalanceOptions
    notes: tuple[Note, ...]

    @classmethod
    def of(
        cls, table: pl.DataFrame, teacher: Teacher, rules: Sequence[Rule], options: RebalanceOptions
    ) -> "Pool":
        notes = []
        if "text" in table.columns and table["text"].str.contains(r"\S").any():
            text = "The pool's own transcripts were not used: its text is the teacher's."
            notes.append(Note("pool-text-unused", text))
        if teacher.model:
            require_audio(table)
        elif not has_values(table, "hypothesis"):
            raise InputError(
                "The pool has no hypotheses. Give --teacher NAME, or a pool that `fairhear "
                "transcribe` wrote. A pool's own text is never taken for a teacher's."
            )
        member = _members(table, rules, options.anyone, options.device)
        confidence = None if teacher.model else confidences(table)
        if confidence is not None:
            refuse_costs(confidence, table["confidence"])
        table = table.drop("text", "alternatives", "confidence", strict=False)
        table = table.with_columns(member.alias(MEMBER))
        if teacher.model:
            table = table.drop("hypothesis", strict=False)
        elif confidence is not None:
            table = table.with_columns(confidence=confidence)
        else:
            text = "The pool has no confidences, so no label was left out for a low one."
            notes.append(Note("pool-without-confidence", text))
        return cls(table, teacher, options, tuple(notes))

    def draw(
        self,
        corpus: pl.DataFrame,
        seconds: float,
        test: pl.DataFrame | None,
        values: pl.DataFrame | None,
    ) -> tuple[pl.DataFrame, PoolUse]:
        rows = self.table if self.options.anyone else self.table.filter(MEMBER)
        eligible = rows.height
        ledger = Ledger() if test is None else in_test_set(rows, test)
        rows = ledger.drop_from(rows)
        is_known = shares_clip(rows, corpus)
        ledger += Ledger.of(rows["id"].filter(is_known), "already in the corpus")
        if is_known.all():
            reasons = " or ".join(ledger.counts())
            raise InputError(f"Each utterance that the pool could give is {reasons}. Use another.")
        rows, unread = with_seconds(rows.filter(~is_known), "the pool")
        draw = self.teacher.draw(in_order_of_use(rows, values, self.options.seed), seconds)

        ledger += unread + draw.ledger
        tried = side_names(draw.tried[MEMBER]).value_counts()
        sides = self.table.select("id", side=side_names(self.table[MEMBER]))
        shared = ledger.rows.filter(reason=TEST_SPEAKER)["detail"].unique().sort()
        return draw.kept, PoolUse(
            utterances=self.table.height,
            eligible=eligible,
            tried=dict(sorted(tried.iter_rows())),
            left_out=losses_by_side(sides, ledger),
            test_speakers=tuple(shared),
            ledger=ledger,
        )

    def notes_on(self, drawn: pl.DataFrame) -> tuple[Note, ...]:
        unchecked = drawn.get_column("confidence", default=pl.Series()).null_count()
        if not (self.teacher.model and self.teacher.least_confidence and unchecked):
            return ()
        text = (
            f"The teacher gave no confidence for {counted(unchecked, 'label')}, "
            "which --min-confidence therefore did not judge."
        )
        return (Note("teacher-without-confidence", text),)

    def as_training_rows(self, rows: pl.DataFrame, references: pl.Series) -> pl.DataFrame:
        """The hypothesis becomes the text, written as the references in `style` are."""
        model, text = self.teacher.model, rows["hypothesis"].str.strip_chars()
        name = "the pool's hypotheses"
        if model:
            name = "{name}@{revision}".format_map(model.source.to_dict())
        if self.options.restyle:
            text = in_style_of(references, text, self.teacher.language)
        return rows.with_columns(
            pl.lit(BY_MODEL).alias(TEXT_SOURCE),
            text=text,
            teacher=pl.lit(name),
            teacher_confidence=column_or_null(rows, "confidence", pl.Float64),
        ).drop("hypothesis", "confidence", strict=False)


def _members(table: pl.DataFrame, rules: Sequence[Rule], anyone: bool, device: str) -> pl.Series:
    try:
        labels = {str(number): rule.label(table, device) for number, rule in enumerate(rules)}
    except InputError as error:
        if anyone:
            return pl.repeat(None, table.height, dtype=pl.Boolean, eager=True)
        raise InputError(
            f"The pool cannot be labelled. {error} For a pool without labels, give --pool-cohort "
            "a file from `fairhear classify`."
        ) from None
    member = pl.DataFrame(labels).select(pl.all_horizontal(pl.all())).to_series()
    if not (anyone or member.any()):
        names = first_few([rule.name for rule in rules])
        raise InputError(
            f"None of the pool's {counted(table.height, 'utterance')} is in the cohort {names}. "
            "Check the cohort, or give --pool-cohort a file from `fairhear classify`."
        )
    return member


def in_order_of_use(pool: pl.DataFrame, values: pl.DataFrame | None, seed: int) -> pl.DataFrame:
    """By priority, which weighs coverage with value. Rows without one come last."""
    pool = speakers_in_turn(pool, seed)
    if values is None:
        return pool
    known = pool[["id"]].join(values["id", "priority"], on="id", how="left", maintain_order="left")
    if not known["priority"].count():
        raise InputError(
            f"--values has no value for the pool's utterances ({first_few(pool['id'])}). "
            "Give the folder that `fairhear value` wrote for this pool."
        )
    return pool.sort(known["priority"], descending=True, nulls_last=True, maintain_order=True)
