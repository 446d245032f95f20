"""Only a finished command exits with 0 or 1, and no message can steer the terminal."""

import os
import subprocess
import sys

import polars as pl
import pytest
from rich.table import Table

import fairhear
from fairhear.audio.clips import Clip
from fairhear.report.terminal import plain_console

# The command line, with the function behind `cache` replaced.
PROGRAM = """
import contextlib, signal, sys
from fairhear.cli import main
from fairhear.commands.cache import run
real = run.cache
def cache(**options):
    {}
    return real(**options)
run.cache = cache
main()
"""


def run(statement, *arguments, **options):
    command = [sys.executable, "-c", PROGRAM.format(statement), "cache", *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(command, text=True, check=False, **options)


@pytest.mark.parametrize(
    "statement",
    [
        r"raise KeyError('x') from ValueError('\x1b[2J')",
        "raise MemoryError",
        "raise EOFError",
        "raise BaseException",
        "sys.exit(0)",
        "sys.exit(1)",
        "return object()",
    ],
)
def test_a_crash_has_its_own_status_and_a_traceback(statement):
    done = run(statement)
    assert (done.returncode, "Traceback" in done.stderr, "\x1b" in done.stderr) == (70, True, False)


@pytest.mark.parametrize("swallow", ["", "with contextlib.suppress(KeyboardInterrupt): "])
def test_ctrl_c_is_neither_a_pass_nor_a_failed_gate(swallow):
    def as_in_a_terminal():
        import signal

        signal.signal(signal.SIGINT, signal.SIG_DFL)

    done = run(f"{swallow}signal.raise_signal(signal.SIGINT)", preexec_fn=as_in_a_terminal)
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("arguments", [[], ["--json"], ["--help"]])
def test_a_closed_pipe_is_neither(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = run("pass", *arguments, stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")  # noqa: PTH110
@pytest.mark.parametrize("arguments", [[], ["--json"]])
def test_a_result_that_cannot_be_printed_is_neither(arguments):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = run("pass", *arguments, stdout=full)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_an_error_holds_no_terminal_escape():
    name = "a\x1b]0;title\x07\x9b2J\rb"
    corpus = pl.DataFrame({"id": [name, "c"], "text": "x"})
    for fail in (
        lambda: fairhear.score(corpus, hyp={"c": "x"}),
        lambda: fairhear.read(name),
        Clip(name).load,
    ):
        with pytest.raises(fairhear.InputError, match="title") as error:
            fail()
        assert str(error.value).isprintable()


def test_a_summary_holds_no_terminal_escape(capsys):
    table = Table("head\x1b[2J", title="title\x1b[2J")
    table.add_row("cell\x1b[2J")
    plain_console().print("line\x1b[2J", table)
    assert capsys.readouterr().out.count("\ufffd") == 4
