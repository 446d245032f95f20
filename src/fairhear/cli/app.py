"""The `fairhear` command."""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

import fairhear
from fairhear.cli.agreement import agreement
from fairhear.cli.audit import audit
from fairhear.cli.convert import convert
from fairhear.cli.label import label
from fairhear.cli.score import score
from fairhear.cli.transcribe import transcribe
from fairhear.cli.value import value

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (audit, value, score, transcribe, label, agreement, convert):
    app.command()(command)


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
    # Importing Numba makes many objects and no garbage. Not searching them saves a quarter of a
    # short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        # A label that the terminal cannot encode must not cost the whole result.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="fairhear")
