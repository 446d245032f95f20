"""`fairhear rebalance`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fairhear.cli import options
from fairhear.cli.run import run

POOL, CHECKS = "Pool", "Checks"
Paths = list[Path] | None


def _pool(metavar: str | None, help: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=help, rich_help_panel=POOL)


def _check(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel=CHECKS)


def rebalance(
    corpus: options.Corpora,
    cohort: Annotated[str, Option(metavar="CONDITION|FILE", help="Whose speech to add.")],
    out: options.Manifest,
    share: Annotated[
        str | None, Option(metavar="9%", help="The cohort's share of the hours to reach.")
    ] = None,
    hours: Annotated[float | None, Option(help="Add this many hours, instead of --share.")] = None,
    max_repeats: Annotated[
        int | None,
        Option(metavar="N", help="The most copies of one utterance: 20, or none with a pool."),
    ] = None,
    to: options.ManifestFormat = None,
    pool: Annotated[Paths, _pool("CORPUS", "Unlabelled speech to draw from.")] = None,
    teacher: Annotated[
        str | None, _pool("NAME", "The model to transcribe it. Otherwise its hypotheses are used.")
    ] = None,
    pool_cohort: Annotated[
        list[str] | None,
        _pool("CONDITION|FILE", "Who in the pool is in the cohort. If repeated, all must hold."),
    ] = None,
    anyone: Annotated[
        bool, _pool(None, "Draw the same hours from all of the pool: a control.", "--anyone")
    ] = False,
    values: Annotated[
        Path | None, _pool("FOLDER", "Draw the best first, by `fairhear value` of the pool.")
    ] = None,
    min_confidence: Annotated[float, _pool("0.5", "Leave out labels less sure than this.")] = 0.5,
    restyle: Annotated[
        bool, _pool(None, "Give labels the corpus's case, punctuation and spelling of numbers.")
    ] = True,
    check: Annotated[
        Paths, _check("CORPUS", "References on which the teacher must beat the baseline.")
    ] = None,
    baseline: Annotated[
        str | None, _check("NAME|FILE", "The baseline, or its hypotheses for --check.")
    ] = None,
    test: Annotated[Paths, _check("CORPUS", "Keep this test set's speakers out.")] = None,
    normalize: options.Normalize = "default",
    language: options.Language = "en",
    seed: options.Seed = 0,
    device: options.Device = "auto",
    scheduler: options.Scheduler = None,
    column: options.Column = None,
    where: options.Where = None,
    speakers: options.Speakers = None,
    encoding: options.Encoding = None,
    blank: options.Blank = None,
    allow_commands: options.AllowCommands = False,
    json: options.Json = False,
) -> None:
    """Write a training manifest with more of a cohort: teacher-labelled, or repeated."""
    run("rebalance", **locals())
