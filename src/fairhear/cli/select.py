"""`fairhear select`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairhear.cli import options
from fairhear.cli.run import run


def select(
    corpus: options.Corpora,
    values: Annotated[Path, Option(metavar="FOLDER", help="What `fairhear value` wrote.")],
    out: options.Manifest,
    keep: Annotated[str | None, Option(metavar="20%", help="The share of the hours.")] = None,
    hours: Annotated[float | None, Option(help="Keep this many hours, instead of --keep.")] = None,
    to: options.ManifestFormat = None,
    by: options.ShownBy = None,
    cohort: Annotated[
        list[str] | None,
        Option(metavar="CONDITION|FILE", help="One more cohort to protect and to show."),
    ] = None,
    protect: Annotated[bool, Option(help="Keep each small cohort's share of the hours.")] = True,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    column: options.Column = None,
    where: options.Where = None,
    speakers: options.Speakers = None,
    encoding: options.Encoding = None,
    blank: options.Blank = None,
    allow_commands: options.AllowCommands = False,
    json: options.Json = False,
) -> None:
    """Write the part of a corpus that is worth keeping, by value and by coverage."""
    run("select", **locals())
