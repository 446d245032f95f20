"""The options of `select`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fairhear.cohorts.options import Cohorts
from fairhear.corpus.options import OfCorpus
from fairhear.errors import InputError
from fairhear.options import (
    Columns,
    FilePath,
    Flag,
    Format,
    OnDevice,
    Seeded,
    Share,
    number,
    path,
    share,
)

if TYPE_CHECKING:
    from fairhear.commands.value.result import Values


@dataclass(frozen=True, kw_only=True)
class SelectOptions(OfCorpus, Seeded, OnDevice):
    """Write the part of a corpus that is worth keeping, by value and by coverage."""

    values: Annotated["FilePath | Values", path("FOLDER")]
    """What value wrote.

    Its result serves too.
    """
    out: Annotated[FilePath | None, path("PATH"), Flag(required=True)] = None
    """The manifest to write."""
    keep: Annotated[Share | None, share()] = None
    """The share of the hours to keep."""
    hours: Annotated[float | None, number("HOURS", 1e-6, of="hours to keep")] = None
    """Or keep this many hours."""
    to: Format = None
    """The manifest's format, if its name does not say."""
    by: Columns = None
    """A column whose groups are cohorts. Otherwise all that suit."""
    cohort: Cohorts = None
    """One more cohort to protect and to show."""
    protect: bool = True
    """Keep each small cohort's share of the hours."""

    def check_together(self) -> None:
        if (self.keep is None) == (self.hours is None):
            raise InputError("Give either --keep, such as 20%, or --hours.")
