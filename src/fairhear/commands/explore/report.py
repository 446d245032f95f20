"""The terminal summary of `fairhear explore`."""

from fairhear.commands.explore.result import Explorer
from fairhear.errors import counted
from fairhear.report.terminal import print_lines


def summarise(result: Explorer) -> None:
    about = f"Exploring {counted(result.utterances, 'utterance')} of {result.results}."
    print_lines([result.address, f"{about} Ctrl-C stops it.", *result.notes])
