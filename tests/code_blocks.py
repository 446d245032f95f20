"""Finds the sh and python blocks of a manual's page, and runs them."""

import os
import re
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from typer.testing import CliRunner

from fairhear.cli import build_app

BLOCK = re.compile(
    r"^(?P<skip><!-- not run: [^\n]+ -->\n+)?```(?P<language>\w*)\n(?P<code>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)
# With only these on the path, a block that would install or download anything fails instead.
TOOLS = ("cat", "cp", "cut", "grep", "head", "ls", "mkdir", "mv", "sort", "tail", "wc")
# Bash does all the shell's work. Only `fairhear` runs in the test's process, to load torch once.
FORWARD = r"""
fairhear() {
    printf '%s\0' "$#" "$PWD" "$@" >&"$ASK"
    read -r status <&"$ANSWER"
    cat "$PRINTED"
    return "$status"
}
"""


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return [
        (text.count("\n", 0, block.start("code")), block["language"], block["code"])
        for block in BLOCK.finditer(text)
        if block["language"] in ("sh", "bash", "python") and not block["skip"]
    ]


def run_blocks(name, page_blocks):
    """In order and in the working folder. The python blocks share their variables."""
    names = {"__name__": "__main__"}
    for line, language, code in page_blocks:
        if language == "python":
            exec(compile("\n" * line + code, name, "exec"), names)
        else:
            assert run_shell(code) == 0, f"{name}, line {line}:\n{code}"


def run_shell(code):
    with TemporaryDirectory() as tools:
        for name in TOOLS:
            Path(tools, name).symlink_to(shutil.which(name))
        return _run_bash(code, Path(tools))


def _run_bash(code, tools):
    (asked, ask), (answer, answering) = os.pipe(), os.pipe()
    settings = {"PATH": tools, "ASK": ask, "ANSWER": answer, "PRINTED": tools / "printed"}
    with (
        subprocess.Popen(
            [shutil.which("bash"), "-eu", "-o", "pipefail", "-c", FORWARD + code],
            env={name: str(value) for name, value in settings.items()},
            stdin=subprocess.DEVNULL,
            pass_fds=(ask, answer),
        ) as shell,
        os.fdopen(asked, "rb") as requests,
        os.fdopen(answering, "w") as replies,
    ):
        os.close(ask)
        os.close(answer)

        def field():
            letters = iter(lambda: requests.read(1) or b"\0", b"\0")
            return b"".join(letters).decode()

        while count := field():
            with chdir(field()):
                arguments = [field() for _ in range(int(count))]
                done = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
            print("$ fairhear", *arguments, f"\n{done.stderr}")
            settings["PRINTED"].write_text(done.stdout, encoding="utf-8")
            print(done.exit_code, file=replies, flush=True)
    return shell.returncode
