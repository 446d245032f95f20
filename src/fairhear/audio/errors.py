"""Why a clip cannot be used. The reasons are fixed phrases for the ledger."""

from fairhear.errors import InputError, printable
from fairhear.ledger import Ledger

MISSING = "audio file is missing"
EMPTY = "audio is empty"
CORRUPT = "audio cannot be decoded"
NOT_FINITE = "audio has samples that are not finite"
WRONG_DURATION = "declared duration does not match the audio"
NO_CHANNEL = "audio has no such channel"
TOO_LONG = "audio is too long"
COMMAND_FAILED = "audio command failed"
CHANGED = "audio changed during the run"
REFUSED = "the recogniser refused the audio"


class AudioError(InputError):
    """One clip is unusable; the others may be fine. `str()` names the file."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return printable(self.detail)


class Failures:
    """The clips that could not be used. Once they are most of the corpus, the work stops."""

    def __init__(self, utterances: int) -> None:
        self._utterances = utterances
        self._by_row: dict[int, tuple[str, str, str]] = {}

    def add(self, row: int, id_: str, error: AudioError) -> None:
        self._by_row[row] = (id_, error.reason, error.detail)
        if 2 * len(self._by_row) > self._utterances:
            first, reason, detail = self._by_row[min(self._by_row)]
            fault, remedy = "cannot be read", "Check the paths"
            if reason == REFUSED:
                fault, remedy = "was refused", "Check the model's name and --language"
            raise InputError(
                f"Most of the audio {fault}: at least {len(self._by_row):,} of "
                f"{self._utterances:,} utterances. The first is {first}: {detail}. {remedy}."
            ) from None

    def ledger(self) -> Ledger:
        return Ledger.from_entries(self._by_row[row] for row in sorted(self._by_row))
