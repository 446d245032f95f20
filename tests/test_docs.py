"""The manual's sh and python blocks run as written, in order, each page in a fresh folder."""

import os
import re
import runpy
import shutil
import subprocess
from contextlib import chdir

import pytest
from docs_folder import prepare
from support import ROOT
from typer.testing import CliRunner

from fairhear.cli import build_app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    prepare(folder := tmp_path_factory.mktemp("docs"))
    return folder


@pytest.fixture
def tools(tmp_path):
    (folder := tmp_path / "tools").mkdir()
    for name in TOOLS:
        (folder / name).symlink_to(shutil.which(name))
    return folder


def run_shell(code, tools):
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


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_examples_run(page, prepared, tools, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "work", symlinks=True))
    names = {"__name__": "__main__"}
    for line, language, code in blocks(page):
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), names)
        else:
            assert run_shell(code, tools) == 0, f"{page.name}, line {line}:\n{code}"


def test_a_failing_line_fails_its_block(tools):
    assert run_shell("fairhear --version | grep -q '^fairhear [0-9]'", tools) == 0
    assert run_shell("fairhear score 'no such file'\nfairhear --version", tools) == 2


def test_the_reference_is_current():
    reference = runpy.run_path(ROOT / "scripts" / "reference.py")["reference"]()
    written = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert written == reference, "Run `make docs`."
