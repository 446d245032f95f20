from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
import soundfile

from fairhear import InputError
from fairhear.models.passes import Pass, run_pass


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
        results, ledger = run_pass(Pass("", {"length": recipe}, lambda: nullcontext(work)), table)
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
