"""The options of every command that counts errors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeAlias

from fairhear.options import Kind, Options, choice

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
