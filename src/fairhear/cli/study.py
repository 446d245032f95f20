"""`fairhear study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fairhear.cli import options
from fairhear.cli.run import run


def study(
    config: Annotated[Path, Argument(help="A TOML file with the data, the seeds and the arms.")],
    data: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Where its paths start. Otherwise beside the file."),
    ] = None,
    seed: Annotated[list[int] | None, Option(help="Run these seeds, and not the file's.")] = None,
    arm: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run only these arms and the baseline.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="Compare with this arm, and not the first.")
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Test on the validation speakers, to choose settings.")
    ] = False,
    device: options.Device = "auto",
    models: Annotated[
        Path | None,
        Option(
            metavar="FOLDER", help="Keep models here, for studies to share. Otherwise in --out."
        ),
    ] = None,
    out: options.Folder = Path("fairhear-study"),
    json: options.Json = False,
) -> None:
    """Train and compare several arms with several seeds, as one table. Repeat it to resume."""
    run("study", **locals())
