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
from fairhear.cli.cache import cache
from fairhear.cli.classify import classify
from fairhear.cli.command import StrictCommand
from fairhear.cli.compare import compare
from fairhear.cli.convert import convert
from fairhear.cli.label import label
from fairhear.cli.rebalance import rebalance
from fairhear.cli.score import score
from fairhear.cli.select import select
from fairhear.cli.study import study
from fairhear.cli.train import train
from fairhear.cli.transcribe import transcribe
from fairhear.cli.value import value
from fairhear.runtime.exit_status import exit_status

_LOOP = audit, value, select, rebalance, train, compare, study
_TOOLS = score, transcribe, label, classify, agreement, convert, cache

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for panel, commands in (("From finding a gap to closing it", _LOOP), ("Tools", _TOOLS)):
    for command in commands:
        app.command(cls=StrictCommand, rich_help_panel=panel)(command)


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
    sys.exit(exit_status(lambda: app(prog_name="fairhear")))
