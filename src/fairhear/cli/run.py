"""Call a command's function, print its result, and set the exit status."""

import sys
from importlib import import_module
from json import dumps
from typing import Any

import typer

import fairhear


def run(command: str, *, json: bool, **options: Any) -> None:
    """`fairhear.<command>` does the work; `fairhear.report.<command>.summarise` shows it.

    The status is 2 for bad input, and 1 for a result whose `passed` is False.
    """
    try:
        result = getattr(fairhear, command)(**options)
    except (fairhear.InputError, OSError) as error:
        print(f"fairhear: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
    if json:
        print(dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        import_module(f"fairhear.report.{command}").summarise(result)
    if getattr(result, "passed", None) is False:
        raise typer.Exit(1)
