"""The options of every command that reads a corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Protocol, TypeAlias

from fairhear.options import UNRECORDED, FilePath, Kind, Options, choice, path

READING = "Reading"


class Table(Protocol):
    """A Polars, pandas or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source: TypeAlias = FilePath | Table | Sequence[FilePath | Table]
Hypotheses: TypeAlias = Source | Mapping[str, str]
Systems: TypeAlias = Hypotheses | Sequence[Hypotheses] | Mapping[str, Hypotheses]
OtherCorpus = Annotated[Source | None, path("CORPUS", repeatable=True)]


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    language: Annotated[str, Kind("CODE")] = "en"
    """The language of the speech, as a code such as en or hi."""
    column: Annotated[
        Sequence[str] | Mapping[str, str] | None,
        Kind("ROLE=NAME", repeatable=True, recorded=False),
        READING,
    ] = None
    """Name the column for a role, such as speaker=talker.

    A dictionary from roles to names serves too.
    """
    where: Annotated[str | None, Kind("CONDITION"), READING] = None
    """Keep the rows of the corpus that meet this: "age <= 8"."""
    speakers: Annotated[Source | None, path("TABLE", repeatable=True), READING] = None
    """A table of metadata, with a row for each speaker or each recording."""
    encoding: Annotated[str | None, Kind("NAME", recorded=False), READING] = None
    """For text that is not in UTF-8, UTF-16 or the language's Windows code page."""
    blank: Annotated[str | None, choice("silence", "missing"), READING] = None
    """What a blank transcript in a spreadsheet means."""
    allow_commands: Annotated[bool, UNRECORDED, READING] = False
    """Run the commands in a wav.scp."""

    def reading(self, **changes: Any) -> "Reading":
        """These options alone, without a command's others."""
        return Reading(
            **{each.name: getattr(self, each.name) for each in fields(Reading)} | changes
        )


@dataclass(frozen=True)
class OfCorpus(Reading):
    corpus: Annotated[Source, path("CORPUS...", repeatable=True)]
    """One or more corpora: folders, manifests or tables.

    A Polars, pandas or Arrow table serves too.
    """
