"""The options that name cohorts and voices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fairhear.corpus.options import OfCorpus, Systems
from fairhear.options import FilePath, Kind, ModelName, OnDevice, Options, Seeded, number
from fairhear.scoring.options import WithKeywords

if TYPE_CHECKING:
    from fairhear.cohorts.rules import Rule

VOICES = "Voices"
_ONE = Kind("CONDITION|FILE", recorded=False)
_MANY = Kind("CONDITION|FILE", repeatable=True, recorded=False)

Cohort = Annotated["FilePath | Rule", _ONE]
MaybeCohort = Annotated["FilePath | Rule | None", _ONE]
Cohorts = Annotated["FilePath | Rule | Sequence[FilePath | Rule] | None", _MANY]


@dataclass(frozen=True, kw_only=True)
class Embedding(Options):
    embedder: Annotated[ModelName, VOICES] = None
    """What describes a voice: an encoder or x-vector model, ge2e, or column."""
    lead: Annotated[float | None, number("SECONDS", 0.2), VOICES] = None
    """Embed only this much of the start of the speech."""


@dataclass(frozen=True, kw_only=True)
class OfSystems(OfCorpus, WithKeywords, Seeded, OnDevice):
    """For a command that scores several systems. Each declares these again, with its own help."""

    hyp: Systems | None = None
    cohort: Cohorts = None
