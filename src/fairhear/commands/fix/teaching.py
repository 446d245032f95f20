"""The cohort's untranscribed speech, with a teacher's transcripts."""

from dataclasses import dataclass

import polars as pl

from fairhear.cohorts.labelling import Labelled
from fairhear.commands.classify.run import classify
from fairhear.commands.fix.cohort import IS_MEMBER, MEMBER, Target
from fairhear.commands.fix.inputs import Inputs, is_transcribed
from fairhear.commands.fix.options import FixOptions
from fairhear.commands.rebalance import amount
from fairhear.commands.rebalance.options import RebalanceOptions
from fairhear.commands.rebalance.oversampling import with_pool_rows
from fairhear.commands.rebalance.pool import Pool
from fairhear.corpus.durations import SECONDS
from fairhear.corpus.load import Corpus
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.source import Model
from fairhear.notes import Note
from fairhear.stats.ratio import FEWEST_SPEAKERS
from fairhear.table import column_or_null
from fairhear.training.teacher import Teacher

TAUGHT = "fix_taught"


@dataclass(frozen=True, eq=False)
class Speech:
    """Every row that has a transcript, with MEMBER, and TAUGHT if that is a teacher's."""

    table: pl.DataFrame
    ledger: Ledger
    notes: list[Note]


def with_taught_speech(
    inputs: Inputs, target: Target, model: Model | None, seconds: float, options: FixOptions
) -> Speech:
    """The teacher transcribes up to `seconds` from each of the corpus and the pool."""
    rest = target.rest.with_columns(column_or_null(target.rest, "text", pl.String))
    table = rest.filter(is_transcribed(rest)).with_columns(pl.lit(False).alias(TAUGHT))
    untranscribed = rest.filter(~is_transcribed(rest))
    notes: list[Note] = []
    is_wanted = IS_MEMBER & (model is not None)
    ledger = Ledger.of(untranscribed.filter(~is_wanted)["id"], "not transcribed")
    pools = [untranscribed.filter(is_wanted)]
    if inputs.pool:
        member, notes = _members_of_pool(inputs, target, options)
        pools.append(inputs.pool.table.with_columns(member.alias(MEMBER)))

    rule, references = Labelled(target.rule.name, column=MEMBER), table["text"]
    drawing = RebalanceOptions([], cohort=rule, hours=0, seed=options.seed, device=options.device)
    teacher = Teacher(model, float(drawing.min_confidence), options.language, references)
    for rows in filter(len, pools):
        pool = Pool.of(rows, teacher, [rule], drawing)
        drawn, use = pool.draw(table, seconds, target.test, None)
        taught = pool.as_training_rows(drawn, references).with_columns(pl.lit(True).alias(TAUGHT))
        table = with_pool_rows(table, taught.drop(amount.MEMBER, SECONDS))
        ledger, notes = ledger + use.ledger, [*notes, *pool.notes]
    return Speech(table, ledger, notes)


def _members_of_pool(
    inputs: Inputs, target: Target, options: FixOptions
) -> tuple[pl.Series, list[Note]]:
    """By the cohort's rule, or by voice where the pool lacks the labels that the rule needs."""
    assert inputs.pool
    pool, rest = inputs.pool.table, target.rest
    try:
        if (member := target.rule.label(pool, options.device)).count():
            return member, []
    except InputError:
        pass
    lacks = "The pool has no labels for the cohort"
    sides = (rest["speaker"].filter(rest[MEMBER] == side).n_unique() for side in (True, False))
    if min(sides) < FEWEST_SPEAKERS:
        everyone = pl.repeat(True, pool.height, eager=True)
        return everyone, [Note("pool-taken-whole", f"{lacks}, so all of it was taken for theirs.")]
    classifier = classify(
        Corpus.of(rest),
        cohort=target.labelled,
        embedder=options.model,
        language=options.language,
        device=options.device,
        seed=options.seed,
    )
    note = Note("pool-by-voice", f"{lacks}, so its speakers were chosen by their voices.")
    return classifier.rule.label(pool, options.device), [note]
