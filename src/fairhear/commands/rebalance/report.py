"""The terminal summary of `fairhear rebalance`."""

from collections.abc import Iterator

from fairhear.commands.rebalance.result import PoolUse, Rebalancing
from fairhear.commands.rebalance.teacher_check import TeacherCheck
from fairhear.errors import counted, first_few
from fairhear.report.figures import change, length, rate, with_span
from fairhear.report.terminal import ledger_lines, print_lines

_SIDES = {"bottom": "the cohort", "top": "everyone else", "unknown": "speakers of unknown cohort"}


def summarise(result: Rebalancing) -> None:
    if result.check and not result.passed:
        print_lines([*_check(result.check), "Nothing was written. Try a stronger --teacher."])
    else:
        print_lines(_summary(result))


def _summary(result: Rebalancing) -> Iterator[str]:
    settings, after = result.settings, result.after
    yield (
        f"{settings['cohort']} goes from {rate(result.before.share)} to {rate(after.share)} of "
        f"{length(after.hours)}, with {counted(after.cohort_speakers, 'speaker')}."
    )
    if not result.reached:
        remedy = (
            "a larger --pool, or --max-repeats" if result.pool else "--max-repeats, or a --pool"
        )
        yield f"That is short of the target. To reach it, give {remedy}."
    elif not result.added_hours:
        yield "It met the target already, so nothing was added."
    if (drawn := result.from_pool).utterances:
        yield (
            f"From the pool: {counted(drawn.utterances, 'utterance')} ({length(drawn.hours)}) "
            "with model-made text, marked in the column text_source."
        )
    if (copies := result.copies).utterances:
        yield (
            f"Copies: {copies.utterances:,} ({length(copies.hours)}), up to {result.most_copies} "
            "of one utterance. They add no new voice."
        )
    yield from _check(result.check) if result.check else ()
    yield from _pool(result.pool) if result.pool else ()
    yield from ledger_lines(result.ledger)
    yield from _losses("corpus", result.left_out_by_side)
    yield from result.notes
    if result.out:
        yield f"Wrote {counted(after.utterances, 'utterance')} to {result.out} ({result.format})."


def _check(check: TeacherCheck) -> Iterator[str]:
    old, new = check.baseline.cohorts[0], check.teacher.cohorts[0]
    met = {"WER": check.has_lower_wer, "gap": check.has_smaller_gap}
    failed = [name for name in met if not met[name]]
    yield (
        f"The teacher does not beat the baseline in {' or '.join(failed)}."
        if failed
        else "The teacher beats the baseline in both WER and gap."
    )
    yield (
        f"  On {counted(check.utterances, 'utterance')}: WER {rate(check.teacher.overall.wer)} "
        f"against {rate(check.baseline.overall.wer)}, gap {change(new.gap.value)} against "
        f"{change(old.gap.value)}, and the cohort's errors fell by {with_span(new.bottom.werr)}."
    )


def _pool(pool: PoolUse) -> Iterator[str]:
    tried = ", ".join(f"{count:,} from {_SIDES[side]}" for side, count in pool.tried.items())
    yield (
        f"The pool has {counted(pool.utterances, 'utterance')}, {pool.eligible:,} eligible. "
        f"Tried: {tried or 'none'}."
    )
    yield from _losses("pool", pool.left_out)
    if names := pool.test_speakers:
        yield f"Test speakers kept out of it: {first_few(names)}."


def _losses(source: str, by_side: dict[str, dict[str, int]]) -> Iterator[str]:
    for side, reasons in by_side.items():
        counts = ", ".join(f"{count:,} ({reason})" for reason, count in reasons.items())
        yield f"  In the {source}, {_SIDES[side]} lost {counts}."
