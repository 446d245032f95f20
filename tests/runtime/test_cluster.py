"""On a real scheduler with two worker processes."""

import os
import signal
import socket
import sys
import time
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path

import distributed
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import SYNTHETIC
from tiny_models import save_model

import fairhear
from fairhear import InputError
from fairhear.audio import clip_map as passes
from fairhear.audio.acoustics import measure_acoustics
from fairhear.audio.clips import clips
from fairhear.errors import ClusterError
from fairhear.models.aligners.phones import align_rows
from fairhear.models.inference import transcribe_rows
from fairhear.models.source import Model, find_recogniser
from fairhear.runtime.cluster import client as dispatch
from fairhear.runtime.cluster.spread import has_cluster, on_cluster, spread
from fairhear.runtime.cluster.worker import Parcel
from fairhear.runtime.workers import available_cores, in_processes
from fairhear.valuation.shapley import cached


def local_cluster(workers, **options):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        **options,
    )


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as running:
        yield running


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster, set_as_default=False) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture(scope="module")
def table():
    return fairhear.read(SYNTHETIC / "synthetic.csv").gather_every(4)


def test_a_function_runs_on_the_workers_whether_named_or_given(
    client, table, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("on_worker.py").write_text(
        "import os\ndef hear(batch):\n    return [str(os.getpid())] * len(batch)"
    )
    workers = {str(pid) for pid in client.run(os.getpid).values()}
    for function in ("on_worker:hear", lambda batch: [str(os.getpid())] * len(batch)):
        heard = fairhear.transcribe(table[:9], model=function, scheduler=client).table
        assert set(heard["hypothesis"]) <= workers


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Named relative to a folder that the workers did not start in."""
    monkeypatch.chdir(tmp_path)
    save_model(tmp_path / "tiny", "Wav2Vec2ForCTC")
    return "tiny"


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    def switch():
        monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path_factory.mktemp("cache")))

    switch()
    return switch


def test_each_worker_starts_once_and_is_stopped(client, tmp_path):
    squares = np.arange(2_000_000) ** 2

    @contextmanager
    def start():
        with (tmp_path / str(os.getpid())).open("a") as log:
            log.write("started ")
            yield lambda n: (time.sleep(0.01), (n, int(squares[n]), available_cores()))[1]
            log.write("stopped")

    with on_cluster(client):
        results = list(spread(start, range(200), batch=3))
    assert sorted(results) == [(n, n * n, 1) for n in range(200)]
    logs = {int(path.name): path.read_text() for path in tmp_path.iterdir()}
    assert logs == dict.fromkeys(client.run(os.getpid).values(), "started stopped")


def test_the_scheduler_holds_few_tasks_however_many_items_there_are(cluster, client):
    with on_cluster(client):
        results = spread(lambda: nullcontext(abs), range(10**12))
        held = [len(cluster.scheduler.tasks) for _ in zip(range(150), results, strict=False)]
        results.close()
    assert max(held) < 60


def test_work_that_needs_a_process_of_its_own_never_overlaps(client):
    def span(_):
        began = time.monotonic()
        time.sleep(0.02)
        return os.getpid(), began, time.monotonic()

    with on_cluster(client):
        spans = sorted(spread(lambda: nullcontext(span), range(24), in_processes))
    assert all(a[0] != b[0] or a[2] <= b[1] for a, b in pairwise(spans))


def test_none_leaves_the_cluster_active_and_a_given_client_stays_open(client):
    with on_cluster(client):
        with on_cluster(None):
            assert os.getpid() not in spread(lambda: nullcontext(lambda _: os.getpid()), [1])
        assert has_cluster()
    assert (has_cluster(), client.status) == (False, "running")


@pytest.mark.slow
def test_an_audit_equals_the_local_one(cluster, table, model, empty_cache, monkeypatch):
    local = fairhear.audit(table, model=model)
    empty_cache()
    monkeypatch.setattr(passes, "_attempt_with_cache", None)
    remote = fairhear.audit(table, model=model, scheduler=cluster.scheduler_address)
    assert remote.settings["voices"]
    assert remote.to_dict() == local.to_dict()
    assert fairhear.audit(table, model=model).to_dict() == local.to_dict()  # All from the cache.


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["exact", "fast"])
def test_shapley_values_equal_the_local_ones(cluster, client, empty_cache, monkeypatch, mode):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(4000, 8)).astype(np.float32), random.integers(4, size=4000)
    game = x[:3000], y[:3000], x[3000:], y[3000:], 8
    monkeypatch.setattr(cached, "_SLICE_ROWS", 240)
    local = cached.shapley_values(*game, mode=mode, device="cpu")
    empty_cache()
    tasks_before = cluster.scheduler.n_tasks
    with on_cluster(client):
        remote = cached.shapley_values(*game, mode=mode, device="cpu")
    assert cluster.scheduler.n_tasks > tasks_before + 5
    np.testing.assert_array_equal(remote.values, local.values)
    np.testing.assert_array_equal(remote.predictions, local.predictions)


@pytest.mark.slow
def test_value_equals_the_local_one(client, table, model, empty_cache):
    local = fairhear.value(table.head(10), model=model)
    empty_cache()
    remote = fairhear.value(table.head(10), model=model, scheduler=client)
    assert remote.frames.equals(local.frames)
    assert remote.to_dict() == local.to_dict()


@pytest.mark.slow
def test_a_killed_worker_changes_nothing(client, table, model, empty_cache, monkeypatch):
    recogniser = Model(find_recogniser(model))
    local, _ = transcribe_rows(table, recogniser)
    empty_cache()
    write_cache, victims = passes.write_cache, [min(client.run(os.getpid).values())]

    def kill_at_the_first_result(key, entry):
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)
        write_cache(key, entry)

    monkeypatch.setattr(passes, "write_cache", kill_at_the_first_result)
    monkeypatch.setattr(passes, "_CLIPS_PER_TASK", 1)
    with on_cluster(client):
        remote, ledger = transcribe_rows(table, recogniser)
    assert (victims, len(ledger)) == ([], 0)
    # The batches differ, and a processor may round them differently.
    assert_frame_equal(remote, local, rel_tol=1e-5)


@pytest.mark.parametrize("elsewhere", [None, 1], ids=["absent", "other content"])
def test_one_file_that_the_workers_do_not_see_stops_the_run(
    client, table, tmp_path, empty_cache, monkeypatch, elsewhere
):
    # A relative path stands for a disk that the machines do not share.
    for folder, row in (("here", 0), ("there", elsewhere)):
        (tmp_path / folder).mkdir()
        if row is not None:
            (tmp_path / folder / "a.opus").write_bytes(Path(table["audio"][row]).read_bytes())
    rows = table.head(9).with_columns(table["audio"].head(9).scatter(0, "a.opus"))
    client.run(os.chdir, tmp_path / "there")
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setattr(dispatch.Path, "cwd", lambda: tmp_path / "there")
    with on_cluster(client), pytest.raises(ClusterError, match=r"a\.opus.* same paths"):
        measure_acoustics(rows)
    after = measure_acoustics(rows)
    empty_cache()
    assert_frame_equal(after, measure_acoustics(rows))


def test_a_damaged_file_still_goes_in_the_ledger(client, table, tmp_path, empty_cache):
    (tmp_path / "bad.wav").write_bytes(b"not audio" * 50)
    rows = table.head(5).with_columns(table["audio"].head(5).scatter(1, str(tmp_path / "bad.wav")))
    rows = rows.with_columns(offset=0.0, duration=0.5)
    with on_cluster(client):
        _, ledger = align_rows(rows, [""] * 5, {})
    assert ledger.rows.select("id", "reason").rows() == [(rows["id"][1], "audio cannot be decoded")]


def test_audio_inside_a_table_travels_a_clip_at_a_time(table):
    inside = pl.Series("audio_bytes", [Path(path).read_bytes() for path in table["audio"]])
    clip = clips(table.with_columns(inside))[3]
    parcel = Parcel(clip)
    assert parcel.open().fingerprint() == clip.fingerprint()
    assert len(parcel._pickled) < 2 * len(inside[3])


def test_a_worker_that_cannot_start_is_named(client):
    def start():
        raise InputError("Cannot load the model.")

    with on_cluster(client), pytest.raises(ClusterError, match=r"worker tcp://.*Cannot load"):
        list(spread(start, [1]))


def test_another_version_is_refused(client, monkeypatch):
    found = client.get_versions(packages=["fairhear"])
    with monkeypatch.context() as patch:
        next(iter(found["workers"].values()))["packages"]["fairhear"] = None
        patch.setattr(client, "get_versions", lambda packages: found)
        with pytest.raises(InputError, match="has no fairhear"), on_cluster(client):
            pass
    # As for a worker that joins after that check.
    monkeypatch.setattr(dispatch, "VERSION", "0.0.1")
    with on_cluster(client), pytest.raises(ClusterError, match=r"this machine has 0\.0\.1"):
        list(spread(lambda: nullcontext(abs), [1]))


def test_work_waits_for_workers_and_stops_when_the_scheduler_is_lost(capsys):
    with (
        local_cluster(0, processes=False, protocol="tcp://") as empty,
        on_cluster(empty.scheduler_address),
    ):
        results = spread(lambda: nullcontext(abs), range(10**6))
        empty.loop.add_callback(empty.loop.call_later, 1, empty.scale, 1)
        next(results)
        empty.close()
        with pytest.raises(ClusterError, match="was lost"):
            list(results)
    assert "Waiting for a worker" in capsys.readouterr().err


def test_an_unreachable_scheduler_is_bad_input(table, monkeypatch):
    monkeypatch.setattr(dispatch, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"):
            fairhear.audit(table, scheduler=address)


def test_the_missing_extra_is_named(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'-m pip install "fairhear\[cluster\]"'):
        fairhear.audit(table, scheduler="tcp://127.0.0.1:0")
