"""`fairhear label`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairhear.cli import options
from fairhear.cli.run import run


def label(
    corpus: options.Corpora,
    cohort: Annotated[
        str, Option(metavar="CONDITION|FILE", help="A condition, or a file from audit or classify.")
    ],
    out: Annotated[
        Path | None, Option(metavar="PATH", help="Write the corpus with a column in_cohort.")
    ] = None,
    to: Annotated[str | None, Option(metavar="FORMAT", help="If the name does not say.")] = None,
    device: options.Device = "auto",
    column: options.Column = None,
    where: options.Where = None,
    speakers: options.Speakers = None,
    encoding: options.Encoding = None,
    blank: options.Blank = None,
    allow_commands: options.AllowCommands = False,
    json: options.Json = False,
) -> None:
    """Mark which speakers of a corpus belong to a cohort."""
    run("label", **locals())
