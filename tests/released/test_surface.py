"""Every command, flag, keyword and result key that the released manual names is still there."""

import inspect
from pkgutil import resolve_name

import pytest
from released import calls, frozen
from typer.main import get_command

from fairhear.cli import build_app

SURFACE = frozen.read("surface.json")
# Changed on purpose. Each has an upgrade step in the changelog.
NEW_DEFAULTS = {
    f"fairhear:{name}": {"language": "auto"}
    for name in ("audit", "rebalance", "transcribe", "value")
}


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_a_command_keeps_its_flags(command):
    options = get_command(build_app(command)).commands[command].params
    flags = {flag for option in options for flag in option.opts + option.secondary_opts}
    assert set(SURFACE["flags"][command].split()) - flags == set()


@pytest.mark.parametrize("function", SURFACE["functions"])
def test_a_function_keeps_its_keywords_and_their_defaults(function):
    released = SURFACE["functions"][function]
    today = inspect.signature(resolve_name(function))
    today.bind(*released["positional"], **dict.fromkeys(keyword_only(released)))
    assert list(today.parameters)[: len(released["positional"])] == released["positional"]
    for name, default in (released["defaults"] | NEW_DEFAULTS.get(function, {})).items():
        if name in today.parameters and default != "required":
            assert as_number(today.parameters[name].default) == as_number(default), name


def as_number(default):
    """A share may be written as 5% or as 0.05."""
    is_percentage = isinstance(default, str) and default.endswith("%")
    return float(default[:-1]) / 100 if is_percentage else default


def keyword_only(released):
    return released["defaults"].keys() - released["positional"]


@pytest.mark.parametrize("command", SURFACE["results"])
def test_a_result_keeps_its_keys_files_and_columns(command, tmp_path, monkeypatch):
    frozen.work_in("stored.zip", tmp_path, monkeypatch)
    assert set(SURFACE["results"][command]) - calls.names_in(command) == set()
