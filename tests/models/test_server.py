import json
import math
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import polars as pl
import pytest
import urllib3
from support import SYNTHETIC, run_cli
from transcription_server import complaint, serving

import fairhear
from fairhear import InputError
from fairhear.audio.errors import REFUSED
from fairhear.models.external import source
from fairhear.runtime.cluster import spread

KEY = "sk-test-0123456789abcdef"
LENGTHS = range(1600, 1612)


@pytest.fixture(autouse=True)
def pauses(tmp_path, monkeypatch):
    """Between tries. They are noted, and take no time."""
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("FAIRHEAR_API_KEY", raising=False)
    asked = []
    clock = SimpleNamespace(sleep=asked.append, time=time.time)
    monkeypatch.setattr(urllib3.util.retry, "time", clock)
    return asked


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def corpus(tmp_path, tone):
    for length in LENGTHS:
        tone(f"audio/{length}.wav", length / 16000)
    return tmp_path / "audio"


@pytest.fixture
def hear(corpus, server):
    def transcribe(**options):
        return fairhear.transcribe(corpus, **{"model": "whisper-1", "server": server.url} | options)

    return transcribe


def texts(word):
    return [f"{word} {length}" for length in LENGTHS]


def in_turn(*faults):
    waiting = iter(faults)
    return lambda _: next(waiting, None)


@pytest.mark.parametrize(
    ("model", "confidence"),
    [("whisper-1", math.exp(-0.5)), ("gpt-4o-transcribe", 0.5), ("org/plain:v2@1", None)],
)
def test_each_clip_is_paid_for_once_with_what_confidence_the_model_has(
    hear, server, model, confidence
):
    result = hear(model=model, language="hi-IN", concurrency=1)
    assert result.table["hypothesis"].to_list() == texts("old")
    assert result.table["confidence"].to_list() == [pytest.approx(confidence)] * 12
    assert server.paid == list(LENGTHS) and len(server.requests) <= 14
    sent = {"model": model, "language": "hi", "rate": 16000, "authorization": None}
    assert all(request.items() >= sent.items() for request in server.requests)
    recorded = {"name": model, "revision": "unversioned", "server": server.url}
    assert result.to_dict()["settings"]["model"] == recorded


@pytest.mark.parametrize("segments", [[], [{"avg_logprob": 0}], [{"avg_logprob": None}], [{}]])
def test_a_placeholder_is_no_confidence(hear, server, segments):
    server.fault = lambda _: (200, {"text": "a", "segments": segments}, {})
    assert hear().table["confidence"].null_count() == 12


def test_as_many_requests_as_asked_run_at_once_and_no_more(hear, server):
    together, places = threading.Barrier(3, timeout=60), threading.Semaphore(3)

    def wait_for_the_others(_):
        if not places.acquire(blocking=False):
            return complaint(403, "Too many.")
        together.wait()
        return places.release()

    server.fault = wait_for_the_others
    assert hear(concurrency=3).table.height == 12


def test_a_cluster_is_not_sent_the_work(hear):
    token = spread._client.set("a client that could not take it")
    try:
        assert hear().table.height == 12
    finally:
        spread._client.reset(token)


def test_retries_wait_as_long_as_the_server_asks(hear, server, pauses):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=280), usegmt=True)
    asks = {"7": 429, "0.5": 429, date: 503, "soon": 429}
    faults = [complaint(status, "Busy.", Retry_After=wait) for wait, status in asks.items()]
    server.fault = in_turn(*faults, complaint(502, "Down."))
    assert hear(concurrency=1).table["hypothesis"].to_list() == texts("old")
    assert pauses[:2] == [7, 0.5] and 100 < pauses[2] <= 280 and 0 < pauses[3] < pauses[4]
    server.fault = in_turn(complaint(429, "Come back tomorrow.", Retry_After="86400"))
    with pytest.raises(InputError, match="a pause of 86,400 s"):
        hear()


def test_a_server_that_hangs_or_is_gone_stops_the_run(hear, server):
    released = threading.Event()
    server.fault = lambda _: released.wait() and None
    with pytest.raises(InputError, match=r"No answer from .*timed out"):
        hear(timeout=0.05, concurrency=1)
    released.set()
    server.shutdown(), server.server_close()
    with pytest.raises(InputError, match="No answer from"):
        hear()


@pytest.mark.parametrize("status", [400, 413, 500])
def test_a_clip_that_the_server_refuses_is_left_out(hear, server, status):
    server.fault = lambda request: request["samples"] == 1600 and complaint(status, "Bad clip.")
    result = hear()
    assert result.table["hypothesis"].to_list() == texts("old")[1:]
    detail = f"the server answered with status {status}: Bad clip"
    assert result.ledger.rows.rows() == [("1600", REFUSED, detail)]


@pytest.mark.parametrize(
    ("fault", "message", "most_requests"),
    [
        (complaint(401, "No."), "wants a key. Set FAIRHEAR_API_KEY", 1),
        (complaint(404, "No such model."), "No such model. Check the model's name", 1),
        (complaint(400, "No such language.", "language"), "No such language", 3),
        (complaint(400, "Never."), "Most of the audio was refused.*Never", 8 * 3),
        (complaint(503, "Down."), "status 503: Down. Repeat the command", 11),
        ((200, b"<html>Log in</html>", {}), "did not answer with a transcription", 1),
    ],
)
def test_a_fault_of_every_request_stops_the_run(hear, server, fault, message, most_requests):
    server.fault = lambda _: fault
    with pytest.raises(InputError, match=message):
        hear(concurrency=1)
    assert len(server.requests) <= most_requests


def test_output_is_reused_only_under_a_version(hear, server):
    hear(), hear(model_version="1")
    server.word = "new"
    assert hear().table["hypothesis"].to_list() == texts("new")
    assert hear(model_version="2").table["hypothesis"].to_list() == texts("new")
    server.requests.clear()
    assert hear(model_version="1").table["hypothesis"].to_list() == texts("old")
    assert not server.requests
    assert hear(model_version="1", language="fr").table["hypothesis"].to_list() == texts("new")


def stop_halfway(hear, server):
    server.fault = lambda request: request["samples"] == 1606 and complaint(402, "No credit.")
    with pytest.raises(InputError, match="No credit"):
        hear()
    server.fault, server.word = in_turn(), "new"


def test_a_stopped_run_is_resumed_once(hear, server, capsys):
    stop_halfway(hear, server)
    assert "resumed" in hear().to_dict()["settings"]["model"]
    assert sorted(server.paid) == list(LENGTHS)
    assert "give --no-resume" in capsys.readouterr().err
    assert hear().table["hypothesis"].to_list() == texts("new")


@pytest.mark.parametrize("why", ["asked", "long ago"])
def test_a_stopped_run_may_be_dropped(hear, server, monkeypatch, why):
    stop_halfway(hear, server)
    if why == "long ago":
        monkeypatch.setattr(source, "_RESUMED_WITHIN", timedelta())
    result = hear(resume=False if why == "asked" else None)
    assert result.table["hypothesis"].to_list() == texts("new")


def test_a_command_that_fails_after_transcribing_keeps_the_clips(corpus, hear, server):
    with pytest.raises(InputError, match="needs references"):
        fairhear.audit(corpus, model="plain", server=server.url)
    hear(model="plain")
    assert sorted(server.paid) == list(LENGTHS)


def test_audio_follows_no_redirect_and_no_proxy(hear, server, monkeypatch):
    with serving() as other:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert hear().table.height == 12
        server.fault = lambda _: (307, b"", {"Location": f"{other.url}/audio/transcriptions"})
        with pytest.raises(InputError, match="only to the address given"):
            hear()
        assert not other.requests


def test_the_key_reaches_the_server_and_nothing_else(corpus, server, tmp_path, monkeypatch):
    def run():
        options = "--server", server.url + "/", "--out", tmp_path / "out.csv", "--json"
        return run_cli("transcribe", corpus, "--model", "whisper-1", *options)

    monkeypatch.setenv("FAIRHEAR_API_KEY", KEY + "\n")
    server.fault = lambda _: complaint(401, f"Incorrect key {KEY[:12]}...")
    refused = run()
    assert refused.returncode == 2 and "refused the key in FAIRHEAR_API_KEY" in refused.stderr
    server.fault = lambda request: request["samples"] == 1600 and complaint(413, str(request))
    done = run()
    assert json.loads(done.stdout)["utterances"] == 11 and "[FAIRHEAR_API_KEY]" in done.stdout
    assert {request["authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert KEY[:12] not in refused.stderr + done.stdout + done.stderr
    written = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert KEY.encode() not in written and KEY.encode("utf-32-le") not in written


def test_bad_settings_are_refused_without_showing_a_secret(hear, server, monkeypatch):
    host = server.url.removeprefix("http://")
    for url in (f"http://me:{KEY}@{host}", f"{server.url}?key={KEY}", f"{KEY}@{host}", ""):
        with pytest.raises(InputError, match="--server: ") as refusal:
            hear(server=url)
        assert KEY not in str(refusal.value)
    with pytest.raises(InputError, match="--server has no use"):
        fairhear.audit(SYNTHETIC / "synthetic.csv", server=server.url)
    monkeypatch.setenv("FAIRHEAR_API_KEY", f"{KEY}\n{KEY}")
    with pytest.raises(InputError, match="holds a line break"):
        hear()
    assert not server.requests


def test_a_teacher_and_a_baseline_may_each_be_on_a_server(server, monkeypatch):
    table = fairhear.read(SYNTHETIC / "synthetic.csv").gather_every(10)
    options = {"cohort": "style = 'squeaky'", "hours": 0.001, "pool": table, "check": table}
    with serving() as other:
        options |= {"teacher": "a", "server": server.url, "baseline": "b"}
        options |= {"baseline_server": other.url}
        assert not fairhear.rebalance(table.with_columns(text=pl.lit("a")), **options).passed
        assert [{r["model"] for r in s.requests} for s in (server, other)] == [{"a"}, {"b"}]
        monkeypatch.setenv("FAIRHEAR_API_KEY", KEY)
        with pytest.raises(InputError, match="the other's key"):
            fairhear.rebalance(table, **options)
