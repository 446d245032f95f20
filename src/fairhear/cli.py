"""The `fairhear` command, derived from each command's options."""

import atexit
import gc
import inspect
import json
import os
import sys
from collections.abc import Callable
from dataclasses import MISSING
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fairhear import commands
from fairhear.errors import InputError
from fairhear.options import Option, options_of
from fairhear.runtime.exit_status import NOT_PASSED, exit_status, refuse
from fairhear.version import VERSION

_JSON = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
_FOR_SEVERAL = {
    "where": "Join the conditions with AND.",
    "hyp": "For several systems, use rank or compare.",
}


class _StrictCommand(TyperCommand):
    """Typer keeps an option's last value, and drops the others without a word."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            repeatable = option.multiple or getattr(option, "is_flag", False)
            if given.count(option) > 1 and not repeatable:
                message = f"give it only once. {_FOR_SEVERAL.get(option.name or '', '')}"
                raise typer.BadParameter(message.strip(), ctx, param_hint=option.opts[0])
        return super().parse_args(ctx, args)


def _run(name: str, as_json: bool, options: dict[str, Any]) -> None:
    try:
        result = commands.function_of(name)(**options)
    except (InputError, OSError) as error:
        raise SystemExit(refuse(error)) from None
    except (SystemExit, EOFError) as error:
        # Typer would pass on the first, from a user's function say, and turn the second into 1.
        raise RuntimeError(f"{name} was cut short") from error
    if getattr(result, "is_partial", False):
        return
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        result.summarise()
    if hasattr(result, "wait"):
        print(end="", flush=True)
        result.wait()
    if getattr(result, "passed", None) is False:
        raise SystemExit(NOT_PASSED)


def _callback(name: str) -> Callable[..., None]:
    """A function whose signature tells Typer the command's flags."""

    def callback(json: bool, **options: Any) -> None:
        _run(name, json, options)

    declared = commands.options_class(name)
    parameters = [*map(_parameter, options_of(declared)), _keyword("json", _JSON, False)]
    callback.__dict__["__signature__"] = inspect.Signature(parameters)
    callback.__annotations__ = {each.name: each.annotation for each in parameters}
    callback.__doc__ = inspect.getdoc(declared)
    return callback


def _parameter(option: Option) -> inspect.Parameter:
    kind, text = option.kind, option.help[0]
    value: Any = Path if kind.typed_as is os.PathLike else kind.typed_as
    value = list[value] if kind.repeatable else value
    flags = option.flag + f"/--no-{option.flag[2:]}" * option.is_negatable
    declaration = (
        typer.Argument(metavar=kind.metavar, help=text)
        if option.positional
        else typer.Option(flags, metavar=kind.metavar, help=text, rich_help_panel=option.heading)
    )
    default = MISSING if option.cli.required else option.cli.default or option.default
    return _keyword(option.name, Annotated[value, declaration], default)


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    default = inspect.Parameter.empty if default is MISSING else default
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default
    )


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fairhear {VERSION}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find the speakers a speech recogniser fails, and the training data that helps or hurts."""


def build_app(only: str | None = None) -> typer.Typer:
    """Declaring every command takes longer than some take to run, so one can be asked for."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in [only] if only in commands.NAMES else commands.NAMES:
        panel = "From finding a gap to closing it" if name in commands.MAIN_ROAD else "Tools"
        app.command(name, cls=_StrictCommand, rich_help_panel=panel)(_callback(name))
    return app


def main() -> None:
    # Importing Numba makes many objects and no garbage. Not searching them saves a quarter of a
    # short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        # A label that the terminal cannot encode must not cost the whole result.
        sys.stdout.reconfigure(errors="backslashreplace")
    named = next(iter(sys.argv[1:]), None)
    sys.exit(exit_status(lambda: build_app(named)(prog_name="fairhear")))
