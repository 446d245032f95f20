"""The options of `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from fairhear.cohorts.options import Cohorts
from fairhear.corpus.options import Hypotheses, OfCorpus
from fairhear.options import Columns, FilePath, OnDevice, Seeded, Share, path, share
from fairhear.scoring.options import Scoring

LIMITS = "Limits"


@dataclass(frozen=True, kw_only=True)
class CompareOptions(OfCorpus, Scoring, Seeded, OnDevice):
    """Say whether a new system may ship, cohort by cohort. Exits 1 unless every one passes."""

    hyp: Annotated[
        Sequence[Hypotheses] | Mapping[str, Hypotheses] | None, path("FILE", repeatable=True)
    ] = None
    """Hypotheses: the baseline's first, then each candidate's.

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
