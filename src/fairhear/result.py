"""What every command's result has."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar

from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.options import plain
from fairhear.version import VERSION


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """A subclass names its `command`, whose `report` module shows it, and gives its `figures`."""

    command: ClassVar[str]
    format_version: ClassVar[int] = 1

    ledger: Ledger = field(default_factory=Ledger, repr=False)
    """Every row that was left out, and why."""
    notes: tuple[Note, ...] = ()
    settings: Any = field(default_factory=dict, repr=False)

    def figures(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.figures() | {
            "left_out": self.ledger.counts(),
            "ledger": self.ledger.to_list(),
            "notes": [str(note) for note in self.notes],
            "note_codes": [note.code for note in self.notes],
            "settings": plain(self.settings),
            "version": VERSION,
            "format_version": self.format_version,
        }

    def summarise(self) -> None:
        """Print what the command line does."""
        # By name and on first use, so that work in Python does not wait for Rich.
        import_module(f"fairhear.commands.{self.command}.report").summarise(self)

    def _repr_html_(self) -> str:
        html: str = import_module("fairhear.report.notebook").as_html(self.summarise)
        return html


def attributes(record: object, *names: str) -> dict[str, Any]:
    """For the figures that have an attribute's name and value."""
    return {name: plain(getattr(record, name)) for name in names}
