"""`fairhear convert`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairhear.cli import options
from fairhear.cli.run import run


def convert(
    corpus: options.Corpora,
    out: Annotated[Path, Option(metavar="PATH", help="The file or folder to write.")],
    to: Annotated[
        str | None,
        Option(
            metavar="FORMAT",
            help="kaldi, nemo, lhotse, audiofolder, csv, tsv, xlsx, json, jsonl, parquet or text. "
            "By default it follows from the --out name.",
        ),
    ] = None,
    column: options.Column = None,
    where: options.Where = None,
    speakers: options.Speakers = None,
    encoding: options.Encoding = None,
    blank: options.Blank = None,
    allow_commands: options.AllowCommands = False,
    json: options.Json = False,
) -> None:
    """Write a corpus in another format, keeping its metadata."""
    run("convert", **locals())
