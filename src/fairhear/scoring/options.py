"""The options of every command that counts errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeAlias

from fairhear.options import FilePath, Kind, Options, choice, path

SCORING = "Scoring"
Normalize: TypeAlias = str | Callable[[str], str]


@dataclass(frozen=True, kw_only=True)
class Normalizing(Options):
    normalize: Annotated[Normalize, Kind("NAME", recorded=False), SCORING] = "default"
    """default, whisper, lower, none, or module:function for your own.

    A function from a text to a text serves too.
    """


@dataclass(frozen=True, kw_only=True)
class Scoring(Normalizing):
    missing: Annotated[str, choice("error", "empty", "skip"), SCORING] = "error"
    """What an utterance without a hypothesis means."""
    fillers: Annotated[bool, SCORING] = True
    """Count uh, um and their like as words."""


@dataclass(frozen=True, kw_only=True)
class WithKeywords(Scoring):
    keywords: Annotated[FilePath | Sequence[str] | None, path("FILE"), SCORING] = None
    """Also measure the errors on these terms, one on each line.

    A list of terms serves too.
    """
