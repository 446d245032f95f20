import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import file_size_limit, run_cli

import fairhear
from fairhear.runtime.cache import cache_key, read_cache, working_folder, write_cache

KEY = cache_key("a")
ENTRY = {"first": np.arange(3000, dtype=np.int16), "text": np.array("é"), "last": np.zeros(0)}


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def is_whole(entry):
    return entry.keys() == ENTRY.keys() and all(np.array_equal(entry[n], ENTRY[n]) for n in ENTRY)


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def make_old(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def test_no_flipped_bit_or_cut_gives_another_result(root):
    write_cache(KEY, ENTRY)
    (path,) = files_in(root)
    whole = path.read_bytes()
    assert is_whole(read_cache(KEY))
    # All but the middle of the long array.
    for at in (*range(250), *range(6150, len(whole))):
        flipped = (whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :] for bit in (1, 2, 64))
        for damaged in (whole[:at], *flipped):
            path.unlink()
            path.write_bytes(damaged)
            entry = read_cache(KEY)
            assert entry is None or is_whole(entry), at


def test_a_pickle_in_the_cache_is_not_run(root, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    write_cache(KEY, ENTRY)
    np.savez(files_in(root).pop(), first=np.array([Trap()]))
    assert (read_cache(KEY), (tmp_path / "ran").exists()) == (None, False)


def test_writers_readers_and_clearing_can_share_it():
    def use(turn):
        if turn % 10 == 0:
            fairhear.cache(clear=True)
        write_cache(KEY, ENTRY)
        return (entry := read_cache(KEY)) is None or is_whole(entry)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(200)))


def test_a_full_disk_says_what_to_do_and_leaves_nothing(root):
    with pytest.raises(OSError, match=r"cannot be written.*FAIRHEAR_CACHE"), file_size_limit(999):
        write_cache(KEY, ENTRY)
    assert not files_in(root)


def test_what_a_killed_run_left_is_removed_once_it_is_old(root):
    (root / "unfinished").mkdir(parents=True)
    old, recent = (root / "unfinished" / f"{digit * 32}.partial-npz" for digit in "01")
    old.touch()
    recent.touch()
    make_old(old, 2)
    write_cache(KEY, ENTRY)
    assert (old.exists(), recent.exists()) == (False, True)


def test_clearing_removes_entries_and_nothing_else(root, tmp_path):
    name = "0" * 62 + ".npz"
    others = [root / name, root / "ab" / "mine.npz", root / "data" / name, tmp_path / "far" / name]
    for path in others:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    (root / "cd").symlink_to(tmp_path / "far")
    (root / "ab" / name).symlink_to(others[0])
    before = files_in(tmp_path)
    write_cache(KEY, ENTRY)
    size = (files_in(tmp_path) - before).pop().stat().st_size

    shown = json.loads(run_cli("cache", "--json").stdout)
    assert (shown["folder"], shown["entries"], shown["bytes"]) == (str(root), 1, size)
    assert run_cli("cache", "--clear").stdout.startswith("Removed 1 entry (")
    assert files_in(tmp_path) == before


def test_clearing_removes_a_killed_runs_frames_and_spares_a_live_ones(root):
    with working_folder() as live:
        dead = live.with_name(live.name[:-32] + "0" * 32)
        dead.mkdir()
        dead.with_suffix(".lock").touch()
        fairhear.cache(clear=True)
        assert (live.exists(), dead.exists()) == (True, False)


def test_only_old_entries_can_be_cleared(root):
    assert fairhear.cache().entries == 0
    assert not root.exists()
    write_cache(cache_key("old"), ENTRY)
    make_old(files_in(root).pop(), 31)
    write_cache(KEY, ENTRY)
    with pytest.raises(fairhear.InputError, match="Add --clear"):
        fairhear.cache(older_than=30)
    with pytest.raises(fairhear.InputError, match="number of days"):
        fairhear.cache(clear=True, older_than=float("nan"))
    state = fairhear.cache(clear=True, older_than=30)
    assert (state.removed_entries, state.entries, is_whole(read_cache(KEY))) == (1, 1, True)
