"""Why a clip cannot be used. The reasons are fixed phrases for the ledger."""

from fairhear.errors import InputError

MISSING = "audio file is missing"
EMPTY = "audio is empty"
CORRUPT = "audio cannot be decoded"
NOT_FINITE = "audio has samples that are not finite"
WRONG_DURATION = "declared duration does not match the audio"
NO_CHANNEL = "audio has no such channel"
TOO_LONG = "audio is too long"
COMMAND_FAILED = "audio command failed"


class AudioError(InputError):
    """One clip is unusable; the others may be fine. `str()` names the file."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
