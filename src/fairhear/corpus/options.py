"""What every function that reads a corpus accepts."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypedDict


class Table(Protocol):
    """A Polars, pandas or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


FilePath: TypeAlias = str | PathLike[str]
Source: TypeAlias = FilePath | Table | Sequence[FilePath | Table]
Hypotheses: TypeAlias = Source | Mapping[str, str]


class ReadOptions(TypedDict, total=False):
    """None means "not given"."""

    column: Sequence[str] | Mapping[str, str] | None
    where: str | None
    speakers: FilePath | Table | None
    encoding: str | None
    blank: str | None
    allow_commands: bool | None


def check_keywords(reading: Mapping[str, object]) -> None:
    """`**reading` takes any keyword at run time, so a misspelt one would go unnoticed."""
    for name in reading:
        if name not in ReadOptions.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
