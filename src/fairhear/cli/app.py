"""The `fairhear` command."""

from typing import Annotated

import typer

import fairhear
from fairhear.cli.agreement import agreement
from fairhear.cli.convert import convert
from fairhear.cli.score import score

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(score)
app.command()(agreement)
app.command()(convert)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fairhear {fairhear.__version__}")
        raise typer.Exit


@app.callback(help=fairhear.__doc__)
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    app(prog_name="fairhear")
