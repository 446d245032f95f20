"""A read-only installation and home. A file in a folder's place stops even root."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
import pytest

import fairhear
from fairhear.runtime.writable import temporary_caches

COMPILE = """
import numpy as np
from fairhear.valuation.shapley import recursion
print(recursion.__file__)
"""
USE_CACHES = """
import matplotlib
from fairhear.runtime.cache import cache_folder, cache_key, cached_entry
cached_entry(cache_key("a"), lambda: {"a": np.ones(1)})
print(cache_folder(), matplotlib.get_cachedir(), sep="\\n")
"""
NO_TEMPORARY_FOLDER = "import tempfile; tempfile.tempdir = '/dev/null'\n"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("container")
    package = shutil.copytree(
        Path(fairhear.__file__).parent, root / "fairhear", ignore=shutil.ignore_patterns("__pyc*")
    )
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (root / "home").touch()
    settings = {"HOME": str(root / "home"), "TMPDIR": str(root), "PYTHONPATH": str(root)}

    def run_program(program):
        command = [sys.executable, "-c", program]
        done = subprocess.run(command, env=settings, capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr) == (0, "")
        return [Path(line).relative_to(root).parts[0] for line in done.stdout.splitlines()]

    return run_program


@pytest.mark.parametrize("first", ["", "import numba"])
def test_every_cache_moves_to_a_temporary_folder(run, first):
    ours = f"fairhear-{os.getuid()}"
    assert run(first + COMPILE + USE_CACHES) == ["fairhear", ours, ours]


def test_compiled_code_needs_no_cache_at_all(run):
    assert run(NO_TEMPORARY_FOLDER + COMPILE) == ["fairhear"]


def test_a_temporary_folder_that_others_can_write_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    usual = temporary_caches.__wrapped__()
    assert usual == temporary_caches.__wrapped__()
    usual.chmod(0o777)
    assert temporary_caches.__wrapped__() != usual


def test_an_unwritable_out_is_named_with_the_remedy(tmp_path):
    (tmp_path / "file").touch()
    table = pl.DataFrame({"text": ["a"], "hypothesis": ["a"]})
    for command, name in ((fairhear.convert, "a.csv"), (fairhear.score, "results")):
        with pytest.raises(OSError, match=r"Cannot write in .*file.*--out"):
            command(table, out=tmp_path / "file" / name)
