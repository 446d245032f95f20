"""Whom `fix` is for, and the speakers that it will be proved on."""

from dataclasses import dataclass

import polars as pl

from fairhear.cohorts.files import parse_cohort
from fairhear.cohorts.labelling import Labelled
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.units import with_people
from fairhear.commands.audit.run import audit
from fairhear.commands.fix.holding_out import hold_out
from fairhear.commands.fix.inputs import Inputs, is_transcribed
from fairhear.commands.fix.options import FixOptions
from fairhear.corpus.load import Corpus
from fairhear.corpus.overlap.leakage import in_test_set
from fairhear.errors import InputError, counted
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.stats.ratio import FEWEST_SPEAKERS
from fairhear.table import speaker_is_known

# Labels are made once, since a voice cohort's would change with the rows at hand.
MEMBER = "fix_cohort"
IS_MEMBER = pl.col(MEMBER).fill_null(False)
_TEST_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Target:
    """Both tables have MEMBER. `rest` is the corpus without the test speakers."""

    rule: Rule
    rest: pl.DataFrame
    test: pl.DataFrame
    ledger: Ledger
    notes: list[Note]

    @property
    def labelled(self) -> Rule:
        return Labelled.after(self.rule, MEMBER)


def find_target(inputs: Inputs, options: FixOptions) -> Target:
    rule = None if options.cohort is None else parse_cohort(options.cohort)
    (rest, notes), ledger, device = with_people(inputs.corpus.table), Ledger(), options.device
    if inputs.test:
        test = inputs.test.table
    else:
        rest, test, ledger = _split(rest, rule, options)
    if rule is None:
        rule = _worst_cohort(rest, test, options)
        text = (
            f"The cohort is the worst that an audit found without the test speakers: {rule.name}."
        )
        notes.append(Note("cohort-from-audit", text))
    rest, test = (
        rows.with_columns(rule.label(rows, device).alias(MEMBER)) for rows in (rest, test)
    )
    inside, outside = _speakers_by_side(test, test[MEMBER])
    if min(inside, outside) < FEWEST_SPEAKERS:
        raise InputError(
            f"A proof needs {FEWEST_SPEAKERS} transcribed test speakers in the cohort {rule.name}, "
            f"and as many outside it. There would be {counted(inside, 'speaker')} against "
            f"{outside:,}. Check --cohort, or give more speakers, as with --test."
        )
    return Target(rule, rest, test, ledger, notes)


def _split(
    table: pl.DataFrame, rule: Rule | None, options: FixOptions
) -> tuple[pl.DataFrame, pl.DataFrame, Ledger]:
    is_known = speaker_is_known(table)
    ledger = Ledger.of(table["id"].filter(~is_known), "no speaker, so possibly a test speaker's")
    table = table.filter(is_known)
    candidates = table.filter(is_transcribed(table))
    member = rule.label(candidates, options.device) if rule else None
    test = hold_out(candidates, member, _TEST_SHARE, FEWEST_SPEAKERS, options.seed)[1]
    # With a pool to learn from, the few transcribed speakers of the cohort may all be needed here.
    has_other_speech = options.pool is not None or options.teacher is not None
    if member is not None and has_other_speech:
        speakers = candidates["speaker"].filter(member.fill_null(False)).unique()
        if len(speakers) <= FEWEST_SPEAKERS:
            is_held = pl.col("speaker").is_in(pl.concat([speakers, test["speaker"]]).implode())
            test = candidates.filter(is_held)
    rest = table.join(test, on="id", how="anti", maintain_order="left")
    ledger += in_test_set(rest, test)
    return ledger.drop_from(rest), test, ledger


def _worst_cohort(rest: pl.DataFrame, test: pl.DataFrame, options: FixOptions) -> Rule:
    shared = ("model", "language", "precision", "device", "normalize", "seed")
    found = audit(Corpus.of(rest), **{name: getattr(options, name) for name in shared})
    for cohort in found.worse:
        if min(_speakers_by_side(test, cohort.rule.label(test, options.device))) >= FEWEST_SPEAKERS:
            return cohort.rule
    problem = "has too few test speakers" if found.worse else "is shown to be worse off"
    raise InputError(
        f"In an audit without the test speakers, {'each cohort' if found.worse else 'no cohort'} "
        f'{problem}. Name one with --cohort, as in "age <= 8".'
    )


def _speakers_by_side(table: pl.DataFrame, member: pl.Series) -> list[int]:
    usable = is_transcribed(table) & speaker_is_known(table)
    return [table["speaker"].filter(usable & (member == s)).n_unique() for s in (True, False)]
