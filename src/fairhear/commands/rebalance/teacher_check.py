"""The paper's condition on a teacher: a lower WER than the baseline's, and a smaller gap."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from fairhear.cohorts.gate.gate import Gate, Group
from fairhear.cohorts.gate.outcomes import SystemOutcome
from fairhear.scoring.options import Normalize


@dataclass(frozen=True)
class TeacherCheck:
    baseline: SystemOutcome
    teacher: SystemOutcome
    utterances: int

    @property
    def has_lower_wer(self) -> bool:
        """Overall, and for the cohort, whose labels it is to make."""
        sides = self.teacher.overall, self.teacher.cohorts[0].bottom
        return all((side.werr.value or 0) > 0 for side in sides)

    @property
    def has_smaller_gap(self) -> bool:
        """Or none against the cohort. Compared as products, as a gap over no errors has no size."""
        old, new = self.baseline.cohorts[0], self.teacher.cohorts[0]
        is_smaller = new.bottom.wer * old.top.wer < old.bottom.wer * new.top.wer
        return is_smaller or new.bottom.wer <= new.top.wer

    @property
    def passed(self) -> bool:
        return self.has_lower_wer and self.has_smaller_gap

    def to_dict(self) -> dict[str, Any]:
        def figures(system: SystemOutcome) -> dict[str, Any]:
            found = system.to_dict()["cohorts"][0]
            wers = {f"{side}_wer": found[side]["wer"] for side in ("bottom", "top")}
            kept = (key for key in found if key.startswith(("gap", "bottom_werr", "top_werr")))
            return {"wer": system.overall.wer, **wers, **{key: found[key] for key in kept}}

        return {
            "passed": self.passed,
            "lower_wer": self.has_lower_wer,
            "smaller_gap": self.has_smaller_gap,
            "utterances": self.utterances,
            "baseline": figures(self.baseline),
            "teacher": figures(self.teacher),
        }


def check_teacher(
    corpus: pl.DataFrame,
    baseline: pl.DataFrame,
    teacher: pl.DataFrame,
    cohort: Mapping[str, pl.Series],
    normalize: Normalize,
    language: str,
    seed: int,
) -> TeacherCheck:
    """On the rows of `corpus` for which both systems have a `hypothesis`."""
    from fairhear.cohorts.gate.pairing import score_paired  # Numba is slow to import

    systems = {"baseline": baseline, "teacher": teacher}
    heard = {name: rows.drop_nulls("hypothesis") for name, rows in systems.items()}
    paired = score_paired(corpus, heard, normalize, language)
    groups = [Group(name, member) for name, member in cohort.items()]
    gate = Gate(paired.errors["baseline"], groups, margin=0, seed=seed)
    old, new = (gate.outcome(name, errors) for name, errors in paired.errors.items())
    return TeacherCheck(old, new, paired.table.height // 2)
