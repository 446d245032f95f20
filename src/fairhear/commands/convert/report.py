"""The terminal summary of `fairhear convert`."""

from fairhear.corpus.save import Conversion
from fairhear.errors import counted
from fairhear.report.terminal import caveats, print_lines


def summarise(result: Conversion) -> None:
    what = counted(result.utterances, "utterance")
    if result.speakers is not None:
        what += f" of {counted(result.speakers, 'speaker')}"
    wrote = f"Wrote {what} to {result.out} ({result.format})."
    print_lines([wrote, *caveats(result)])
