"""Write the command and Python reference, from each command's options."""

import inspect
import sys
from dataclasses import MISSING
from pathlib import Path

import fairhear
from fairhear import commands
from fairhear.corpus.options import Reading
from fairhear.options import options_of

INTRODUCTION = """\
# Reference

`make docs` generates this page from the code.

Each command is also a function of the same name in `fairhear`. Its options are keywords:
`--voice-share` is `voice_share`, `--no-voices` is `voices=False`, `--for` is `for_cohort`, and an
option that can be repeated takes a list. Functions write nothing without `out`. The result's
`to_dict()` is what `--json` prints, and in a notebook the result shows its summary.

| Exit status | Meaning | In Python |
| --- | --- | --- |
| 0 | Done | |
| 1 | A gate did not pass | The result's `passed` is false |
| 2 | Bad input or usage | `fairhear.InputError` |
| 2 | A fault of the disk or the cluster | `OSError` |
| 70 | A fault of fairhear's | Any other exception |
| 130, 141 | Interrupted; the output's pipe was closed | |

## Reading a corpus

Every command that takes a corpus has these options, as does `fairhear.read(path)`, which returns
the corpus as a Polars table.
"""


def reference():
    lines = [INTRODUCTION, *_table(options_of(Reading))]
    for name in commands.NAMES:
        declared = commands.options_class(name)
        options = [each for each in options_of(declared) if each.owner is not Reading]
        arguments = [each.kind.metavar for each in options if each.positional]
        usage = " ".join(["fairhear", name, *arguments, "[OPTIONS]"])
        lines += [f"## {name}", "", inspect.getdoc(declared), "", "```text", usage, "```", ""]
        lines += _table(options)
    lines += ["## knn_shapley", "", "In Python only.", "", "```text", _call(fairhear.knn_shapley)]
    return "\n".join([*lines, "```", "", inspect.getdoc(fairhear.knn_shapley), ""])


def _table(options):
    yield from ("| Option | Default | Meaning |", "| --- | --- | --- |")
    for option in options:
        first, *in_python = option.help
        meaning = [first, *["Repeatable."] * (option.kind.repeatable and not option.positional)]
        meaning += [f"In Python: {text[0].lower()}{text[1:]}" for text in in_python]
        cells = f"`{_flag(option)}`", _default(option), " ".join(meaning)
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
    yield ""


def _flag(option):
    if option.positional:
        return option.kind.metavar
    if option.is_negatable:
        return f"{option.flag}, --no-{option.flag[2:]}"
    return option.flag if option.default is False else f"{option.flag} {option.kind.metavar}"


def _default(option):
    default = option.cli.default or option.default
    if default is MISSING or option.cli.required:
        return "required"
    if default is None or isinstance(default, bool):
        return "on" if default else ""
    return f"`{default}`"


def _call(function):
    """Without annotations, whose spelling changes with the version of Python."""
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return f"fairhear.{function.__name__}{bare}"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
