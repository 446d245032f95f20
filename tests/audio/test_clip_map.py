import signal
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
import soundfile

from fairhear import InputError
from fairhear.audio.clip_map import ClipTask, map_clips, stream_clips


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "cache"))
    paths = [str(tmp_path / f"{n}.wav") for n in range(12)]
    for n, path in enumerate(paths):
        soundfile.write(path, np.zeros(1600 + n), 16000)
    return pl.DataFrame({"id": [str(n) for n in range(12)], "audio": paths})


def lengths(table, recipe="first", stop_at=None):
    """Each clip's length, the ids that were worked on, and the ledger."""
    worked = []

    def work(clip, _):
        if clip.id == stop_at:
            raise KeyboardInterrupt
        worked.append(clip.id)
        return {"length": {"samples": np.array(len(clip.load()))}}

    try:
        results, ledger = map_clips(
            ClipTask("", {"length": recipe}, lambda: nullcontext(work)), table
        )
    except KeyboardInterrupt:
        return None, worked, None
    return [row and int(row["length"]["samples"]) for row in results], worked, ledger


def test_a_run_after_an_interruption_does_only_what_is_left(table):
    _, before, _ = lengths(table, stop_at="5")
    results, after, _ = lengths(table)
    assert before
    assert sorted(before + after) == sorted(table["id"])
    assert results == list(range(1600, 1612))
    assert lengths(table)[:2] == (results, [])


def test_the_cache_follows_content_and_recipe_not_names(table, tmp_path):
    lengths(table)
    moved = (tmp_path / "0.wav").rename(tmp_path / "moved.wav")
    soundfile.write(tmp_path / "1.wav", np.zeros(999), 16000)
    table = table.with_columns(table["audio"].scatter(0, str(moved)))
    results, worked, _ = lengths(table)
    assert (results[:2], worked) == ([1600, 999], ["1"])
    assert len(lengths(table, recipe="second")[1]) == 12


@pytest.mark.parametrize(
    "damage", [lambda b: b[:40], lambda b: b"", lambda b: b.replace(b"<i8", b"<i4")]
)
def test_a_damaged_entry_is_computed_again(table, tmp_path, damage):
    expected = lengths(table)[0]
    entry = next((tmp_path / "cache").rglob("*.npz"))
    entry.write_bytes(damage(entry.read_bytes()))
    results, worked, _ = lengths(table)
    assert (results, len(worked)) == (expected, 1)


def test_bad_files_are_named_and_the_rest_goes_on(table, tmp_path):
    (tmp_path / "2.wav").unlink()
    (tmp_path / "3.wav").write_bytes(b"")
    (tmp_path / "4.wav").write_bytes(b"not audio at all" * 20)
    results, _, ledger = lengths(table)
    assert ledger.rows["id"].to_list() == ["2", "3", "4"]
    assert len(ledger.counts()) == 3
    assert results.count(None) == 3


def test_a_run_stops_when_most_files_fail(table, tmp_path):
    for n in range(7):
        (tmp_path / f"{n}.wav").unlink()
    with pytest.raises(InputError, match=r"7 of 12 .* no file"):
        lengths(table)


def counting(worked, before=lambda clip: None):
    def work(clip, text):
        before(clip)
        worked.append(clip.id)
        return {"length": {"samples": np.array(len(clip.load()))}, "text": {"is": np.array(text)}}

    return ClipTask("", {"length": "first", "text": 1}, lambda: nullcontext(work))


def test_a_run_after_kill_9_does_only_what_is_left(table, tmp_path):
    table.write_parquet(tmp_path / "table.parquet")
    program = """
import contextlib, os, numpy, polars
from fairhear.audio.clip_map import ClipTask, map_clips
def work(clip, _):
    if clip.id == "10":
        os.kill(os.getpid(), 9)
    return {"length": {"samples": numpy.array(len(clip.load()))}}
task = ClipTask("", {"length": "first"}, lambda: contextlib.nullcontext(work))
map_clips(task, polars.read_parquet("table.parquet"))
"""
    killed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=False)
    stored = len(list((tmp_path / "cache").rglob("*.npz")))
    results, worked, _ = lengths(table)
    assert (killed.returncode, stored > 0) == (-signal.SIGKILL, True)
    assert (results, len(worked)) == (list(range(1600, 1612)), 12 - stored)


def test_what_another_run_finishes_meanwhile_is_not_repeated(table):
    worked, task = [], counting([])

    def start():
        map_clips(task, table.tail(8))
        return counting(worked).start()

    results, _ = map_clips(ClipTask("", task.recipes, start), table)
    assert sorted(worked) == ["0", "1", "2", "3"]
    assert [int(row["length"]["samples"]) for row in results] == list(range(1600, 1612))


def test_a_stream_computes_a_damaged_entry_again(table, tmp_path):
    map_clips(counting([]), table)
    next((tmp_path / "cache").rglob("*.npz")).write_bytes(b"damaged")
    rows, ledger = stream_clips(counting(worked := []), table)
    assert [int(row["length"]["samples"]) for row in rows] == list(range(1600, 1612))
    assert (len(worked), len(ledger)) == (1, 0)


def test_only_the_outputs_to_keep_are_held_and_all_are_cached(table):
    results, _ = map_clips(counting([]), table, keep=["text"])
    assert {name for row in results for name in row} == {"text"}
    assert lengths(table)[:2] == (list(range(1600, 1612)), [])


def test_a_changed_text_or_stretch_is_computed_again(table):
    table = table.with_columns(offset=0.0, duration=0.05)
    soundfile.write(table["audio"][0], np.ones(1600) / 2, 16000)
    map_clips(counting([]), table, ["old"] * 12)
    table = table.with_columns(table["duration"].scatter(0, 0.06))
    results, _ = map_clips(counting(worked := []), table, ["old"] * 11 + ["new"])
    assert sorted(worked) == ["0", "11"]
    assert (results[0]["length"]["samples"], results[11]["text"]["is"]) == (960, "new")


def test_audio_that_changes_during_a_run_is_not_stored_as_the_old(table, tmp_path):
    path = tmp_path / "3.wav"
    original = path.read_bytes()

    def overwrite(clip):
        if clip.id == "3":
            soundfile.write(path, np.zeros(999), 16000)

    _, ledger = map_clips(counting([], overwrite), table)
    assert ledger.counts() == {"audio changed during the run": 1}
    path.write_bytes(original)
    assert lengths(table)[:2] == (list(range(1600, 1612)), ["3"])


def test_a_command_runs_again_when_its_file_changes(table, tmp_path):
    command = pl.format("cat '{}' |", "audio")
    piped = table.head(1).with_columns(audio=command, _command_allowed=True)
    assert lengths(piped)[0] == [1600]
    soundfile.write(tmp_path / "0.wav", np.zeros(999), 16000)
    assert lengths(piped)[0] == [999]
