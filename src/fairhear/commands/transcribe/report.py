"""The terminal summary of `fairhear transcribe`."""

from fairhear.commands.transcribe.result import Transcription
from fairhear.errors import counted
from fairhear.report.terminal import ledger_lines, print_lines


def summarise(result: Transcription) -> None:
    done = f"Transcribed {counted(result.table.height, 'utterance')} into {result.out}."
    print_lines([done, *ledger_lines(result.ledger)])
