"""The options of `label`."""

from dataclasses import dataclass
from typing import Annotated

from fairhear.cohorts.options import Cohort
from fairhear.corpus.options import OfCorpus
from fairhear.options import FilePath, Format, OnDevice, path


@dataclass(frozen=True, kw_only=True)
class LabelOptions(OfCorpus, OnDevice):
    """Mark which speakers of a corpus belong to a cohort."""

    cohort: Cohort
    """A condition, or a file from audit or classify."""
    out: Annotated[FilePath | None, path("PATH")] = None
    """Write the corpus with a column in_cohort."""
    to: Format = None
    """Its format, if the name does not say."""
