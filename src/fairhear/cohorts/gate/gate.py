"""From systems' errors on the same utterances to ship or don't, and the paper's Table 5."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import Measure, split
from fairhear.cohorts.gate.change import Change, GapChange, Runs
from fairhear.cohorts.gate.outcomes import (
    BASELINE,
    INCONCLUSIVE,
    NOT_JUDGED,
    PASSED,
    WORSE,
    Breach,
    CohortOutcome,
    Outcome,
    Role,
    SystemOutcome,
)
from fairhear.errors import InputError
from fairhear.stats.contrast import NARROWED, levelled_down
from fairhear.stats.ratio import ALPHA, FEWEST_SPEAKERS, Estimate, Ratio

DEFAULT_MARGIN = 0.05
EVERYONE = "everyone"
# Any two models differ by less than this for some speaker, however alike they are on the whole.
PLAIN_RISE = 0.25
_TINY_WER = 1e-6
_UNCHANGED = Estimate(0.0, (0.0, 0.0))


@dataclass(frozen=True, eq=False)
class Group:
    """`member` is true in it, false for everyone else, and null for the unlabelled."""

    name: str
    member: pl.Series
    role: Role = Role.COHORT
    columns: Sequence[str] = ()

    @property
    def label(self) -> str:
        """What its unlabelled speakers lack."""
        return self.name if self.role == Role.COHORT else self.columns[0]


@dataclass(frozen=True)
class Limits:
    """On the measured figures of each cohort with enough speakers. None sets no limit."""

    gap_rise: float | None = None
    wer: float | None = None


@dataclass(frozen=True, eq=False)
class Gate:
    """Every measure must know the same rows."""

    baseline: Measure
    groups: Sequence[Group]
    margin: float
    seed: int
    runs: Runs = field(default_factory=Runs)
    limits: Limits = field(default_factory=Limits)

    def outcome(self, name: str, errors: Measure) -> SystemOutcome:
        if not self._has_words(self.baseline.known):
            raise InputError("The references hold no words, so there is no WER.")
        everyone = self._side(EVERYONE, self.baseline.known, errors, Role.COHORT)
        cohorts = [self._cohort(group, errors) for group in self._measurable]
        unlabelled = [self._side(who, rows, errors, role) for who, rows, role in self._unlabelled]
        return SystemOutcome(
            name,
            everyone,
            tuple(cohort for cohort in cohorts if cohort.bottom.role != Role.SCREENED),
            tuple(cohort for cohort in cohorts if cohort.bottom.role == Role.SCREENED),
            tuple(unlabelled),
            ()
            if errors is self.baseline
            else tuple(self._breaches([everyone, *unlabelled], cohorts)),
        )

    def verdict_with(self, baseline: Measure, candidate: Measure) -> str:
        """On another reading of the same rows, which may leave a cohort without any."""
        try:
            return replace(self, baseline=baseline).outcome("", candidate).verdict
        except InputError:
            return INCONCLUSIVE

    def _side(
        self, name: str, rows: Mask, errors: Measure, role: Role, own: Sequence[str] = ()
    ) -> Outcome:
        change, totals = Change(self.baseline, errors, rows, self.runs, own), errors.side(rows)
        is_baseline = errors is self.baseline
        return Outcome(
            name,
            role,
            totals.speakers,
            round(totals.exposure.sum()),
            round(totals.events.sum()),
            self.baseline.side(rows).rate,
            _UNCHANGED if is_baseline else change.werr,
            BASELINE if is_baseline else self._verdict(change, role),
            *change.fewest,
        )

    def _verdict(self, change: Change, role: Role) -> str:
        # To pass, every side must, which needs no correction. To be called worse, any one may.
        interval = change.werr.interval
        if interval and interval[0] > -self.margin:
            return PASSED
        if role == Role.COHORT:
            is_worse = change.rise > 0 and change.is_shown_worse(self._levels[0])
            return WORSE if is_worse else INCONCLUSIVE
        level = self._levels[1]
        if role != Role.REST and change.rise > self.margin and change.is_shown_worse(level):
            return WORSE
        if role != Role.BY:
            return NOT_JUDGED
        # It could have cleared the margin, had its WER only stayed the same.
        is_precise = interval and (1 - interval[0]) < (1 + change.rise) * (1 + self.margin)
        is_plain = change.rise > PLAIN_RISE and change.rows_show_rise(self.margin, level)
        return INCONCLUSIVE if is_precise or is_plain else NOT_JUDGED

    @cached_property
    def _levels(self) -> tuple[float, float]:
        """Half of the risk of a false `worse` is for what must pass, half for what is screened."""
        roles = [role for _, _, role in self._unlabelled] + [g.role for g in self._measurable]
        rests = sum(group.role == Role.COHORT for group in self._measurable)
        required = roles.count(Role.COHORT)
        return ALPHA / 2 / (1 + required + rests), ALPHA / 2 / max(len(roles) - required, 1)

    def _cohort(self, group: Group, errors: Measure) -> CohortOutcome:
        inside, outside = split(group.member)
        of_rest = Role.COHORT if group.role == Role.COHORT else Role.REST
        bottom = self._side(group.name, inside, errors, group.role, group.columns)
        top = self._side(f"everyone but {group.name}", outside, errors, of_rest)
        gap = GapChange(self.baseline, errors, inside, outside, self.runs, group.columns)
        if errors is self.baseline:
            size = Estimate(gap.before)
            if group.role != Role.SCREENED:
                size = Estimate.widest(map(Estimate.of, self._baseline_ratios[group]))
            return CohortOutcome(bottom, top, gap.before, size, _UNCHANGED, _UNCHANGED)
        figures = Estimate(gap.after), Estimate(), Estimate()
        if group.role != Role.SCREENED:
            figures = gap.size(self.seed), *gap.change(self._baseline_ratios[group])
        trend = gap.trend(ALPHA if group.role == Role.COHORT else 2 * self._levels[1])
        cause = None
        if trend == NARROWED:
            cause = levelled_down(gap.before, bottom.werr.value, top.werr.value)
        return CohortOutcome(bottom, top, gap.before, *figures, trend, cause)

    @cached_property
    def _baseline_ratios(self) -> dict[Group, list[Ratio]]:
        old = self.baseline
        return {
            group: GapChange(old, old, *split(group.member), self.runs, group.columns).ratios(
                self.seed
            )
            for group in self._measurable
            if group.role != Role.SCREENED
        }

    @cached_property
    def _measurable(self) -> list[Group]:
        """A column's group with no scored word in it, or none outside it, has nothing to add."""
        groups = []
        for group in self.groups:
            inside, outside = map(self._has_words, split(group.member))
            if inside and outside:
                groups.append(group)
            elif group.role == Role.COHORT:
                raise InputError(
                    f"No scored words are {'outside' if inside else 'in'} the cohort {group.name}, "
                    "so there is nothing to compare. Check the cohort against the corpus's values."
                )
        return groups

    @cached_property
    def _unlabelled(self) -> list[tuple[str, Mask, Role]]:
        """Each different set of them once. Those of a named cohort or column must pass."""
        found: dict[bytes, tuple[str, Mask, Role]] = {}
        for group in self.groups:
            rows = group.member.is_null().to_numpy() & self.baseline.known
            if (key := np.packbits(rows).tobytes()) in found or not self._has_words(rows):
                continue
            role = Role.SCREENED if group.role == Role.SCREENED else Role.COHORT
            change = Change(self.baseline, self.baseline, rows, self.runs)
            if role == Role.COHORT and change.fewest[1] < FEWEST_SPEAKERS:
                role = Role.BY
            found[key] = f"unlabelled for {group.label}", rows, role
        return list(found.values())

    def _has_words(self, rows: Mask) -> bool:
        return bool(self.baseline.exposure[rows & self.baseline.known].any())

    def _breaches(
        self, others: Sequence[Outcome], cohorts: Sequence[CohortOutcome]
    ) -> Iterator[Breach]:
        judged = [cohort for cohort in cohorts if cohort.bottom.units >= FEWEST_SPEAKERS]
        named = [cohort for cohort in cohorts if cohort.bottom.role == Role.COHORT]
        limited = dict.fromkeys([*named, *judged])
        for cohort in limited:
            if (limit := self.limits.gap_rise) is not None and (rise := _gap_rise(cohort)) > limit:
                yield Breach(cohort.name, "gap_rise", rise, limit)
        if (limit := self.limits.wer) is not None:
            sides = [side for cohort in limited for side in cohort.gated]
            sides += [s for s in others if s.name == EVERYONE or s.units >= FEWEST_SPEAKERS]
            for side in sorted(sides, key=lambda side: -side.wer):
                if side.wer > limit:
                    yield Breach(side.name, "wer", side.wer, limit)


def _gap_rise(cohort: CohortOutcome) -> float:
    """How much further behind it is. For a named cohort, everyone else falling behind counts."""
    before = cohort.bottom.baseline_wer or 0, cohort.top.baseline_wer or 0

    def behind(ours: float, theirs: float) -> float:
        return max(ours / max(theirs, _TINY_WER) - 1, 0)

    rise = behind(cohort.bottom.wer, cohort.top.wer) - behind(*before)
    if cohort.top.role == Role.REST:
        return rise
    return max(rise, behind(cohort.top.wer, cohort.bottom.wer) - behind(*before[::-1]))
