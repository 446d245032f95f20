"""The terminal summary of `fairhear convert`."""

from fairhear.corpus.conversion import Conversion
from fairhear.errors import counted, first_few
from fairhear.report.terminal import plain_console


def summarise(result: Conversion) -> None:
    what = counted(result.utterances, "utterance")
    if result.speakers is not None:
        what += f" of {counted(result.speakers, 'speaker')}"
    lines = [f"Wrote {what} to {result.out} ({result.format})."]
    for (reason,), rows in result.ledger.rows.group_by("reason", maintain_order=True):
        ids = first_few(rows["id"], rows.height)
        lines.append(f"Left out {counted(rows.height, 'utterance')}, {reason}: {ids}.")
    plain_console().print("\n".join([*lines, *result.notes]), soft_wrap=True)
