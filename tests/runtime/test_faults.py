"""Output under kill -9, a full disk, and a second run."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from simulated import corpus, speakers
from support import SYNTHETIC, file_size_limit

import fairhear
from fairhear.runtime.files import atomic_path
from fairhear.runtime.results_folder import ResultsFolder

# Writes "old", then "new" in a child that kills itself just before its nth use of the disk, for
# every n. Each folder is then copied to show what the kill left, and written again.
KILLED_AT_EACH_STEP = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from fairhear.runtime.files import atomic_path
from fairhear.runtime.results_folder import ResultsFolder

def results(out, text):
    files = dict.fromkeys(["result.json", "table", f"cohorts/{text}"], text)
    ResultsFolder.claim(out, "audit", files, []).write(files)

def file(out, text):
    with atomic_path(out) as fresh:
        fresh.write_text(text)

def folder(out, text):
    with atomic_path(out) as fresh:
        fresh.mkdir()
        for name in "ab":
            (fresh / name).write_text(text)

write = globals()[sys.argv[1]]
for last in itertools.count():
    out = Path(f"again/{last}/out")
    write(out, "old")
    if not os.fork():
        steps = itertools.count()
        def count(event, _):
            if event.startswith(("open", "os.", "fcntl.")) and next(steps) == last:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(count)
        write(out, "new")
        os._exit(0)
    if not os.wait()[1]:
        break
    shutil.copytree(out.parent, f"killed/{last}")
    write(out, "new")
"""
WHOLE = {
    "results": lambda text: dict.fromkeys(["result.json", "table", f"cohorts/{text}"], text),
    "file": lambda text: {".": text},
    "folder": lambda text: {"a": text, "b": text},
}


def contents(out):
    """Without hidden files and folders."""
    files = {path.relative_to(out): path for path in (out, *out.rglob("*")) if path.is_file()}
    return {
        name.as_posix(): path.read_text()
        for name, path in files.items()
        if not any(part.startswith(".") for part in name.parts)
    }


def all_bytes(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def scratch_in(folder):
    return [path for path in folder.rglob(".fairhear*") if path.suffix != ".sha256"]


@pytest.mark.parametrize("kind", WHOLE)
def test_a_kill_at_any_step_leaves_nothing_that_looks_whole_and_is_not(kind, tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_AT_EACH_STEP, kind], cwd=tmp_path, check=True)
    old, new = map(WHOLE[kind], ("old", "new"))
    left = [contents(folder / "out") for folder in (tmp_path / "killed").iterdir()]
    assert old in left and new in left and scratch_in(tmp_path / "killed")
    for found in left:
        is_plainly_unfinished = {"results": "result.json" not in found, "folder": not found}
        assert found in (old, new) or is_plainly_unfinished.get(kind)
    assert all(contents(folder / "out") == new for folder in (tmp_path / "again").iterdir())
    assert not scratch_in(tmp_path / "again")


def test_a_running_commands_scratch_is_left_alone(tmp_path):
    with atomic_path(tmp_path / "slow") as slow:
        slow.write_text("slow")
        with atomic_path(tmp_path / "quick") as quick:
            quick.write_text("quick")
    assert contents(tmp_path) == {"slow": "slow", "quick": "quick"}


def test_two_runs_into_one_folder_are_never_mixed(tmp_path):
    def write(run):
        ResultsFolder(tmp_path, "audit", []).write(WHOLE["results"](str(run)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(12)))
    found = contents(tmp_path)
    assert found == WHOLE["results"](found["result.json"])


@pytest.mark.parametrize(
    ("name", "to"),
    [
        *((name, None) for name in ("a.csv", "a.csv.gz", "a.jsonl", "a.parquet", "a.xlsx")),
        *(("a", to) for to in ("kaldi", "nemo", "lhotse", "audiofolder", "json", "text")),
    ],
)
def test_a_full_disk_is_reported_and_the_earlier_corpus_stays(name, to, tmp_path):
    table = fairhear.read(SYNTHETIC / "synthetic.csv").head(12)
    for rows in (table, table.with_columns(offset=0.1, duration=0.5)):
        fairhear.convert(rows, out=tmp_path / name, to=to)
        before = all_bytes(tmp_path)
        # A workbook holds the time, which can change its length.
        for size in (100, max(map(len, before.values())) - (20 if "xlsx" in name else 1)):
            with pytest.raises(OSError, match="Make room"), file_size_limit(size):
                fairhear.convert(rows, out=tmp_path / name, to=to)
        assert all_bytes(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("command", ["score", "audit"])
def test_a_full_disk_is_reported_and_the_earlier_results_stay(command, tmp_path):
    run, table = getattr(fairhear, command), corpus(speakers(30, accent=["a", "b"] * 15))
    run(table, out=tmp_path)
    before = all_bytes(tmp_path)
    for size in {len(content) // 2 for content in before.values()}:
        with pytest.raises(OSError, match="Make room"), file_size_limit(size):
            run(table, out=tmp_path)
    assert all_bytes(tmp_path) == before
