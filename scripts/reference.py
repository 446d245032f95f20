"""Write the command and Python reference, from the command line's options and the signatures."""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

import typer

import fairhear
from fairhear.cli.app import app

INTRODUCTION = """\
# Reference

`make docs` generates this page from the code.

Each command is also a function of the same name in `fairhear`. Its options are keywords:
`--voice-share` is `voice_share`, and an option that can be repeated takes a list. A corpus can be
a path, or a Polars, pandas or Arrow table. The result's `to_dict()` is what `--json` prints, and
in a notebook the result shows its summary. Functions write nothing without `out`.

| Exit status | Meaning | In Python |
| --- | --- | --- |
| 0 | Done | |
| 1 | A gate failed | The result says so |
| 2 | Bad input or usage | `fairhear.InputError` |
| 2 | A fault of the disk or the cluster | `OSError` |
"""
READING = ("column", "where", "speakers", "encoding", "allow_commands")


def reference() -> str:
    commands = typer.main.get_command(app).commands
    reading = [each for each in commands["audit"].params if each.name in READING]
    lines = [INTRODUCTION, "## Reading a corpus", ""]
    lines += ["A function that takes `**reading` has these options, as does its command.", ""]
    lines += _table(reading)
    for name, command in commands.items():
        arguments = [_name(each) for each in command.params if _is_argument(each)]
        options = [each for each in command.params if each.name not in (*READING, "help")]
        lines += [f"## {name}", "", inspect.cleandoc(command.help), ""]
        lines += ["```text", " ".join(["fairhear", name, *arguments, "[OPTIONS]"]), "```", ""]
        lines += [*_table(options), *_function(name)]
    for name in fairhear.__all__:
        if name not in commands and inspect.isfunction(getattr(fairhear, name)):
            lines += [f"## {name}", "", "In Python only.", "", *_function(name)]
    return "\n".join(lines)


def _is_argument(parameter) -> bool:
    return parameter.param_type_name == "argument"


def _name(parameter) -> str:
    if _is_argument(parameter):
        return parameter.metavar or parameter.name.upper()
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or parameter.name.upper()}"


def _table(parameters) -> Iterator[str]:
    yield from ("| Option | Default | Meaning |", "| --- | --- | --- |")
    for each in parameters:
        if each.required:
            default = "required"
        elif isinstance(each.default, bool):
            default = "on" if each.default else ""
        else:
            default = "" if each.default is None else f"`{each.default}`"
        meaning = " ".join((each.help or "").split()) + " Repeatable." * bool(each.multiple)
        cells = (f"`{_name(each)}`", default, meaning)
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
    yield ""


def _function(name: str) -> list[str]:
    """Without annotations, whose spelling changes with the version of Python."""
    function = getattr(fairhear, name)
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    result = getattr(signature.return_annotation, "__name__", signature.return_annotation)
    lines = [f"fairhear.{name}"]
    for number, part in enumerate(f"{inspect.Signature(bare)} -> {result}".split(", ")):
        part = f", {part}" if number else part
        if len(lines[-1] + part) > 96:
            lines[-1:] = [f"{lines[-1]},", f"    {part[2:]}"]
        else:
            lines[-1] += part
    return ["```text", *lines, "```", "", inspect.getdoc(function) or "", ""]


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
