"""The options of `agreement`."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from fairhear.cohorts.options import Cohorts
from fairhear.corpus.options import Reading, Source, Table
from fairhear.options import Columns, FilePath, OnDevice, Seeded, path
from fairhear.scoring.options import Scoring


@dataclass(frozen=True)
class AgreementOptions(Reading, Scoring, Seeded, OnDevice):
    """How often transcribers disagree, by cohort; majority and adjudicated transcripts."""

    table: Annotated[FilePath | Table, path("TABLE")]
    """A row for each id and transcriber, with its text."""
    _: KW_ONLY
    cohort: Cohorts = None
    """Compare this cohort with everyone else."""
    by: Columns = None
    """Compare each group of this column with everyone else."""
    corpus: Annotated[FilePath | Table | None, path("CORPUS")] = None
    """Speakers, metadata and hypotheses, joined by id."""
    hyp: Annotated[FilePath | Table | Mapping[str, str] | None, path("FILE")] = None
    """A recogniser's hypotheses, joined by id."""
    adjudicated: Annotated[Source | None, path("FILE", repeatable=True)] = None
    """An adjudication list that was filled in."""
    out: Annotated[FilePath | None, path("FOLDER")] = None
    """Write the transcripts, the adjudication list, the result and a report here."""
