"""The manual's links resolve, and its sh and python blocks run, each page in a fresh folder."""

import re
import runpy
import shutil

import pytest
from code_blocks import BLOCK, blocks, run_blocks, run_shell
from docs_folder import prepare
from support import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
# Their examples take over 8 s.
SLOW = ("README.md", "docs/tutorial.md")
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")


def name(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """Each relative link's file, and its anchor if it has one."""
    found = LINK.findall(prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    """As GitHub derives them from the headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    prepare(folder := tmp_path_factory.mktemp("docs"))
    return folder


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] if name(page) in SLOW else [])
        for page in PAGES
        if blocks(page)
    ],
    ids=name,
)
def test_the_examples_run(page, prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "work", symlinks=True))
    run_blocks(page, blocks(page))


def test_a_failing_line_fails_its_block():
    assert run_shell("fairhear --version | grep -q '^fairhear [0-9]'") == 0
    assert run_shell("fairhear score 'no such file'\nfairhear --version") == 2


def test_every_link_resolves():
    dangling = [
        f"{name(page)}: {file}#{anchor}"
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not dangling


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {file for file, _ in links(README)} == {README}


def test_the_reference_is_current():
    reference = runpy.run_path(ROOT / "scripts" / "reference.py")["reference"]()
    written = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert written == reference, "Run `make docs`."
