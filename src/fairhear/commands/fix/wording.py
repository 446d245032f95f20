"""A fix in plain words, the same in the terminal and in the report."""

from collections.abc import Iterator

from fairhear.cohorts.gate.outcomes import BLOCKING, Outcome
from fairhear.commands.compare import wording as gate
from fairhear.commands.fix.preserved import MOST_CHANGED
from fairhear.commands.fix.result import MERGED, Fix
from fairhear.errors import counted
from fairhear.report.figures import change, length, rate, with_span

# A runaway's effect on the cohort's gain is mentioned from this size.
_NOTABLE = 0.02


def headline(result: Fix) -> str:
    name, fall = result.cohort.name, result.cohort.bottom.werr.value or 0
    if result.passed:
        return f"Passed: errors for {name} fell by {fall:.0%}, and nobody is shown to have paid."
    if not result.gain_shown:
        return f"Not passed: errors for {name} are not shown to fall."
    return f"Not passed: errors for {name} fell by {fall:.0%}, but harm to others is not ruled out."


def rows(result: Fix) -> Iterator[tuple[str, Outcome]]:
    """The cohort, everyone else, the preserved speech, and any other group that blocks."""
    sides = result.cohort.bottom, result.cohort.top
    yield from zip((result.cohort.name, "everyone else"), sides, strict=True)
    if result.preserved and result.preserved.has_transcripts:
        yield "preserved speech", result.preserved.outcome
    for side in gate.gravest(result.outcome.gated):
        if side.verdict in BLOCKING and side not in sides:
            yield side.name, side


def findings(result: Fix) -> Iterator[str]:
    cohort, (before, after) = result.cohort, result.gap_points
    moved = cohort.gap_trend or "is not shown to narrow or widen, going"
    if before > 0 > after and not cohort.gap_trend:
        moved = "changed sides,"
    yield (
        f"The gap {moved} from {100 * before:z.1f} to {100 * after:z.1f} points, and from "
        f"{change(cohort.baseline_gap)} to {change(cohort.gap.value)}."
    )
    if (cut := cohort.gap_reduction).interval and cut.interval[0] > 0:
        yield f"Its size changed by {with_span(cut.negated())}."
    yield from gate.reasons(result.comparison, result.outcome)[:3]
    yield from gate.widened_gaps(result.outcome)
    yield from result.outcome.warnings
    capped = result.capped.cohorts[0].bottom
    if abs((capped.werr.value or 0) - (cohort.bottom.werr.value or 0)) >= _NOTABLE:
        errors = with_span(gate.error_change(capped))
        yield f"With runaway outputs capped, the cohort's errors change by {errors}."
    if (preserved := result.preserved) and not preserved.has_transcripts:
        changed, most = rate(preserved.outcome.wer), f"{MOST_CHANGED:.0%}"
        yield f"Of the preserved speech's words, {changed} changed. The limit is {most}."
    elif preserved and not preserved.passed:
        yield "Errors on the preserved speech rose by more than is allowed."


def method(result: Fix) -> Iterator[str]:
    speech, training = result.speech, result.training
    own = f"{length(speech['cohort'].hours)} from {counted(speech['cohort'].speakers, 'speaker')}"
    taught = f" ({length(speech['taught'].hours)} by the teacher)" if speech["taught"].hours else ""
    yield (
        f"Tuned for {training.seconds / 60:.1f} minutes, on {own} of the cohort{taught} and "
        f"{length(speech['others'].hours)} of others."
    )
    if training.updates < training.planned_updates:
        yield f"The time allowed {training.updates:,} of {training.planned_updates:,} updates."
    if result.kind == MERGED:
        share = f"{result.tuned_share:.0%}"
        yield f"It is one model, which transformers loads. The tuned weights count for {share}."
    elif shares := result.routed:
        if result.preserved:
            yield "No single model was shown safe on the validation speakers."
        kept = f", {shares['preserved']:.0%} of the preserved" if "preserved" in shares else ""
        yield (
            f"It is routed by voice: the new weights heard {shares['bottom']:.0%} of the cohort's "
            f"test clips{kept} and {shares['top']:.0%} of everyone else's."
        )
