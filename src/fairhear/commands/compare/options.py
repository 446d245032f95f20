"""The options of `compare`."""

from dataclasses import dataclass
from typing import Annotated

from fairhear.cohorts.options import Cohorts, OfSystems
from fairhear.corpus.options import Systems
from fairhear.options import Columns, FilePath, Share, path, share

LIMITS = "Limits"


@dataclass(frozen=True, kw_only=True)
class CompareOptions(OfSystems):
    """Say whether a new system may ship, cohort by cohort. Exits 1 unless every one passes."""

    hyp: Annotated[Systems | None, path("PATH", repeatable=True)] = None
    """Hypotheses, as a file, a folder or a column: the baseline's first, then each candidate's.
    NAME=PATH names the system.

    A dictionary from systems' names to their hypotheses serves too.
    """
    cohort: Cohorts = None
    """A cohort that must pass."""
    by: Columns = None
    """Judge each group of this column that is big enough."""
    out: Annotated[FilePath | None, path("FOLDER")] = None
    """Write the results and a report here."""
    margin: Annotated[Share, share(zero=True), LIMITS] = 0.05
    """The relative rise in errors that must be ruled out."""
    max_gap_rise: Annotated[Share | None, share(zero=True), LIMITS] = None
    """Fail if a cohort's gap grows by more: 10% is from +30% to +40%."""
    max_wer: Annotated[Share | None, share(), LIMITS] = None
    """Fail if a cohort's WER is above this."""
