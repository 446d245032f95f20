"""The options of `rank`."""

from dataclasses import dataclass
from typing import Annotated

from fairhear.cohorts.options import Cohorts, OfSystems
from fairhear.corpus.options import Systems
from fairhear.options import Columns, FilePath, Flag, path


@dataclass(frozen=True, kw_only=True)
class RankOptions(OfSystems):
    """Put any number of systems in order, overall and for each cohort."""

    hyp: Annotated[Systems | None, path("PATH", repeatable=True)] = None
    """Each system's hypotheses: a file, a folder or a column. NAME=PATH names the system.

    A dictionary from systems' names to their hypotheses serves too.
    """
    by: Columns = None
    """A column to split the speakers by. Otherwise all that suit."""
    cohort: Cohorts = None
    """Also measure this cohort."""
    releases: bool = False
    """The systems are releases, oldest first: show each cohort's trend."""
    out: Annotated[FilePath | None, path("FOLDER"), Flag(default="fairhear-rank")] = None
    """Write the results and the report here."""
