"""`fairhear score`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairhear.cli import options
from fairhear.cli.options import SCORING
from fairhear.cli.run import run


def score(
    corpus: options.Corpora,
    hyp: options.Hyp = None,
    missing: options.Missing = "error",
    normalize: options.Normalize = "default",
    language: options.Language = "en",
    costs: Annotated[
        str,
        Option(
            metavar="levenshtein|sclite",
            help="Align for the fewest errors, or with sclite's weights.",
            rich_help_panel=SCORING,
        ),
    ] = "levenshtein",
    unit: Annotated[
        str,
        Option(
            metavar="auto|word|character",
            help="auto counts characters in scripts without spaces, and words in the rest.",
            rich_help_panel=SCORING,
        ),
    ] = "auto",
    alignments: Annotated[
        bool, Option("--alignments", help="Show which word went with which.")
    ] = False,
    confusions: Annotated[int, Option(metavar="N", min=0, help="List the N commonest errors.")] = 0,
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="A table for the counts of each utterance, a .json file for the result, "
            "or a folder for both.",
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
    """Word and character error rates."""
    run("score", **locals())
