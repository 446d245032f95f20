"""Batches, from the corpus's rows to a recogniser and back."""

import threading
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
import soundfile
import torch
from support import SYNTHETIC
from tiny_models import save_model, save_whisper

import fairhear
from fairhear import InputError
from fairhear.audio.batches import Batching
from fairhear.audio.errors import AudioError
from fairhear.models import devices, inference, precision
from fairhear.models.protocols import Transcript
from fairhear.models.source import Model, ModelSource

LENGTHS = [1600 + 160 * (7 * n % 20) for n in range(20)]
EXPECTED = [str(length) for length in LENGTHS]


class Counter:
    """Writes each window's length."""

    rate = 16000

    def __init__(self, batching, before=lambda length, batch: None):
        self.batching, self.before, self.batches = batching, before, []

    def transcribe(self, batch):
        self.batches.append(lengths := [len(window.samples) for window in batch])
        for length in lengths:
            self.before(length, lengths)
            yield Transcript(str(length), 0.5)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(inference, "running", lambda _: nullcontext(nullcontext()))

    def transcribe(recogniser, lengths=LENGTHS):
        paths = [str(tmp_path / f"{length}.wav") for length in lengths]
        for length, path in zip(lengths, paths, strict=True):
            soundfile.write(path, np.zeros(length), 16000)
        table = pl.DataFrame({"id": [str(length) for length in lengths], "audio": paths})
        monkeypatch.setattr(inference, "loaded", lambda *_: recogniser)
        # A family with no voice vector.
        base = ModelSource("base", "1", "rnnt")
        model = Model(ModelSource("counter", "1", "rnnt", frozen_from=base))
        table, ledger = inference.transcribe_rows(table, model)
        return table["hypothesis"].to_list(), ledger

    return transcribe


@pytest.mark.parametrize("seed", range(20))
def test_a_split_covers_every_clip_within_the_limits(seed):
    rng = np.random.default_rng(seed)
    seconds, batching = rng.uniform(0, 40, rng.integers(60)), Batching(int(rng.integers(1, 9)), 35)
    runs = list(batching.split(list(seconds), int(rng.integers(1, 4))))
    assert [place for run in runs for place in run] == list(range(len(seconds)))
    assert all(0 < len(run) <= batching.clips for run in runs)
    assert all(len(run) == 1 or seconds[run].sum() <= 35 for run in runs)


def test_few_clips_are_shared_among_the_threads():
    assert [len(run) for run in Batching(10).split([1] * 12, 4)] == [3] * 4
    assert [len(run) for run in Batching(10).split([1] * 30)] == [10] * 3


def test_clips_of_like_length_go_together_and_return_to_their_rows(run):
    counter = Counter(Batching(5, threads=1))
    assert run(counter)[0] == EXPECTED
    assert counter.batches == np.reshape(sorted(LENGTHS, reverse=True), (4, 5)).tolist()


def test_a_long_clip_is_spread_over_batches(run):
    counter = Counter(Batching(2, threads=1))
    long, short = run(counter, [100 * 16000, 1600])[0]
    assert (sum(map(int, long.split())), short) == (100 * 16000, "1600")
    assert max(map(len, counter.batches)) == 2


def test_a_recogniser_chooses_how_many_batches_are_in_hand(run):
    together = threading.Barrier(10, timeout=60)
    assert run(Counter(Batching(threads=10), lambda *_: together.wait()))[0] == EXPECTED


def test_what_was_finished_before_a_failure_is_not_repeated(run):
    def fail_at_the_third(length, batch):
        if length == batch[2]:
            raise InputError("bad key")

    with pytest.raises(InputError, match="bad key"):
        run(first := Counter(Batching(5, threads=1), fail_at_the_third))
    second = Counter(Batching(5))
    assert run(second)[0] == EXPECTED
    assert len(first.batches) == 1
    repeated = [length for batch in second.batches for length in batch]
    assert sorted(repeated + first.batches[0][:2]) == sorted(LENGTHS)


def test_a_refused_clip_is_the_only_one_left_out(run):
    def refuse(_, batch):
        if LENGTHS[3] in batch:
            raise AudioError("refused", "too loud")

    texts, ledger = run(Counter(Batching(5), refuse))
    assert texts == [*EXPECTED[:3], None, *EXPECTED[4:]]
    assert ledger.counts() == {"refused": 1}


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA out of memory"), RuntimeError("MPS backend out of memory")],
)
def test_the_batch_is_halved_until_it_fits_and_stays_so(run, error):
    def fit_three(_, batch):
        if len(batch) > 3:
            raise error

    assert run(counter := Counter(Batching(10, threads=1), fit_three))[0] == EXPECTED
    assert [len(batch) > 3 for batch in counter.batches[:2]] == [True, True]
    assert max(map(len, counter.batches[2:])) == 2


def test_a_clip_that_never_fits_stops_the_run_with_a_remedy(run):
    def never(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    with pytest.raises(InputError, match=r"out of memory on one clip.*--device cpu"):
        run(Counter(Batching(4), never))


@pytest.mark.parametrize(
    ("wanted", "device", "card", "on_cluster", "expected"),
    [
        ("auto", "cpu", (9, 0), False, "float32"),
        ("auto", "auto", (9, 0), False, "bfloat16"),
        ("auto", "cuda", (7, 5), False, "float16"),
        ("float32", "cuda", (9, 0), False, "float32"),
        ("auto", "auto", (9, 0), True, "float32"),
        ("auto", "cuda", None, True, "bfloat16"),
    ],
)
def test_auto_is_half_precision_on_a_gpu(monkeypatch, wanted, device, card, on_cluster, expected):
    monkeypatch.setattr(precision, "version", lambda _: "2.13.0")
    monkeypatch.setattr(devices, "pick_device", lambda _: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: card)
    source = ModelSource("any", "1", "ctc")
    assert precision.settled_precision(wanted, source, device, on_cluster) == expected


@pytest.mark.parametrize("family", ["ctc", "whisper"])
def test_each_precision_has_its_own_cache_entries(tmp_path, monkeypatch, family):
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "cache"))
    table, folder = fairhear.read(SYNTHETIC / "synthetic.csv")[:2], tmp_path / "model"
    save_model(folder, "Wav2Vec2ForCTC") if family == "ctc" else save_whisper(folder, positions=8)
    full = fairhear.transcribe(table, model=folder, device="cpu")
    half = fairhear.transcribe(table, model=folder, precision="bfloat16")
    assert (full.settings["precision"], half.settings["precision"]) == ("float32", "bfloat16")
    assert half.table["confidence"].to_list() != full.table["confidence"].to_list()
    assert half.table["confidence"].to_list() == pytest.approx(full.table["confidence"], rel=0.5)
    monkeypatch.delattr(inference, "loaded")
    assert fairhear.transcribe(table, model=folder, precision="float32").table.equals(full.table)


def test_an_overflow_stops_the_run_and_is_not_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "cache"))
    table = fairhear.read(SYNTHETIC / "synthetic.csv")[:1]
    folder = save_model(tmp_path / "model", "Wav2Vec2ForCTC", initializer_range=1e5)
    with pytest.raises(InputError, match="--precision float32"):
        fairhear.transcribe(table, model=folder, precision="float16")
    assert not list((tmp_path / "cache").rglob("*.npz"))
