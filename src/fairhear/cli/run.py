"""Call a command's function, print its result, and turn bad input into exit status 2."""

import sys
from importlib import import_module
from json import dumps
from typing import Any

import typer

import fairhear


def run(command: str, *, json: bool, **options: Any) -> None:
    """`fairhear.<command>` does the work; `fairhear.report.<command>.summarise` shows it."""
    try:
        result = getattr(fairhear, command)(**options)
    except (fairhear.InputError, OSError) as error:
        print(f"fairhear: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
    if json:
        print(dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        import_module(f"fairhear.report.{command}").summarise(result)
