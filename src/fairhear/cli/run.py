"""Call a command's function, and print its result."""

from importlib import import_module
from json import dumps
from typing import Any

import fairhear
from fairhear.runtime.exit_status import NOT_PASSED, refuse


def run(command: str, *, json: bool, **options: Any) -> None:
    """`fairhear.<command>` does the work; `fairhear.report.<command>.summarise` shows it."""
    try:
        result = getattr(fairhear, command)(**options)
    except (fairhear.InputError, OSError) as error:
        raise SystemExit(refuse(error)) from None
    except (SystemExit, EOFError) as error:
        # Typer would pass on the first, from a user's function say, and turn the second into 1.
        raise RuntimeError(f"{command} was cut short") from error
    if json:
        print(dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        import_module(f"fairhear.report.{command}").summarise(result)
    if getattr(result, "passed", None) is False:
        raise SystemExit(NOT_PASSED)
