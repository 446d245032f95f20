"""The manual's sh and python blocks run as written, in order, each page in a fresh folder."""

import runpy
import shutil

import pytest
from code_blocks import blocks, run_blocks, run_shell
from docs_folder import prepare
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    prepare(folder := tmp_path_factory.mktemp("docs"))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_examples_run(page, prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "work", symlinks=True))
    run_blocks(page, blocks(page))


def test_a_failing_line_fails_its_block():
    assert run_shell("fairhear --version | grep -q '^fairhear [0-9]'") == 0
    assert run_shell("fairhear score 'no such file'\nfairhear --version") == 2


def test_the_reference_is_current():
    reference = runpy.run_path(ROOT / "scripts" / "reference.py")["reference"]()
    written = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert written == reference, "Run `make docs`."
