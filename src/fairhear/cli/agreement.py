"""`fairhear agreement`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fairhear.cli import options
from fairhear.cli.run import run


def agreement(
    table: Annotated[Path, Argument(metavar="TABLE", help="A row per id, transcriber and text.")],
    cohort: Annotated[
        list[str] | None,
        Option(
            "--cohort",
            metavar="COHORT",
            help='Compare it with the rest: "age <= 8", or a file that audit saved.',
        ),
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Compare each group with the rest.")
    ] = None,
    corpus: Annotated[
        Path | None,
        Option(
            "--corpus", metavar="CORPUS", help="Speakers, metadata and hypotheses, joined by id."
        ),
    ] = None,
    adjudicated: Annotated[
        list[Path] | None, Option(metavar="FILE", help="An adjudication list that was filled in.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="For the transcripts, the adjudication list and the result."),
    ] = None,
    hyp: options.Hyp = None,
    missing: options.Missing = "error",
    normalize: options.Normalize = "default",
    language: options.Language = "en",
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
    """How often transcribers disagree, by cohort; majority and adjudicated transcripts."""
    run("agreement", **locals())
