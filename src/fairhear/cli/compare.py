"""`fairhear compare`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairhear.cli import options
from fairhear.cli.run import run


def compare(
    corpus: options.Corpora,
    hyp: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Hypotheses: the baseline's first, then each candidate's."),
    ] = None,
    cohort: Annotated[
        list[str] | None,
        Option(metavar="CONDITION|FILE", help="A cohort that must pass. Repeatable."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Judge each group in it, if it is big enough."),
    ] = None,
    margin: Annotated[
        str, Option(metavar="SHARE", help="The relative rise in WER that must be ruled out.")
    ] = "0.05",
    max_gap_rise: Annotated[
        str | None, Option(metavar="POINTS", help="Fail if a cohort's gap grows by more: 10%.")
    ] = None,
    max_wer: Annotated[
        str | None, Option(metavar="RATE", help="Fail if a cohort's WER is above this: 25%.")
    ] = None,
    missing: options.Missing = "error",
    normalize: options.Normalize = "default",
    language: options.Language = "en",
    seed: options.Seed = 0,
    device: options.Device = "auto",
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write the results and a report here.")
    ] = None,
    column: options.Column = None,
    where: options.Where = None,
    speakers: options.Speakers = None,
    encoding: options.Encoding = None,
    blank: options.Blank = None,
    allow_commands: options.AllowCommands = False,
    json: options.Json = False,
) -> None:
    """Compare systems cohort by cohort. Exits 1 unless every candidate passes."""
    run("compare", **locals())
