"""What a format's writer hands back."""

from dataclasses import dataclass, field

from fairhear.ledger import Ledger
from fairhear.notes import Note


@dataclass(frozen=True)
class Written:
    """What a writer had to change, and the rows that it could not write."""

    notes: tuple[Note, ...] = ()
    ledger: Ledger = field(default_factory=Ledger)
