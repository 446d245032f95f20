"""The explorer serves people's voices. Every request here goes to one that the test started."""

import json
import socket
from queue import Queue
from urllib.parse import urlsplit

import polars as pl
import pytest
from explored import Visitor

import fairhear
from fairhear import InputError

PATHS = ["/", "/clips", "/clip", "/sound.wav", "/sound.png", "/export", "/decide", "/favicon.ico"]


@pytest.mark.parametrize("token", [None, "", "wrong", "é"])
def test_without_the_token_every_request_is_refused(visit, folder, token):
    visitor = visit(folder)
    for path in PATHS:
        for method in ("GET", "POST", "HEAD", "OPTIONS"):
            answer = visitor.ask(path, method, token=token, id="s0-0")
            assert answer.status == 403
            assert visitor.token not in answer.data.decode() + str(answer.headers)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com:80"},
        {"Host": "example.com:80@localhost"},
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Referer": "https://example.com/"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_site_or_host_is_refused_even_with_the_token(visit, folder, headers):
    visitor = visit(folder)
    assert visitor.ask("/sound.wav", headers=headers, id="s0-0").status == 403
    assert visitor.ask("/decide", "POST", headers, {"action": "dropped"}, id="s0-0").status == 403
    assert not (folder / "decisions.sqlite").exists()


def test_a_tunnel_may_have_another_port(visit, folder):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    answer = visit(folder).ask("/decide", "POST", headers, {"action": "kept"}, id="s0-0")
    assert answer.status == 303 and answer.headers["Location"].startswith("/")


def test_only_the_corpus_s_clips_are_served(visit, audit, folder):
    visitor, own = visit(folder), pl.read_parquet(audit[0])["audio"][0]
    for name in (own, str(folder / "result.json"), "../corpus.parquet"):
        assert visitor.ask("/sound.wav", id=name).status == 404
        assert visitor.ask(f"/static/{name}").status == 404


def test_a_folder_can_run_neither_a_command_nor_a_function(visit, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "planted.py").write_text("open('ran', 'w').close()")
    table = pl.read_parquet(folder / "utterances.parquet").drop("scored_text", "scored_hypothesis")
    table = table.with_columns(audio=pl.lit("touch ran |"), _command_allowed=True)
    table.write_parquet(folder / "utterances.parquet")
    record = json.loads((folder / "result.json").read_text())
    record["settings"]["normalize"] = "planted:tidy"
    (folder / "result.json").write_text(json.dumps(record))
    visitor = visit(folder)
    assert "never run" in visitor.read("/sound.wav", 400, id="s0-0")
    assert visitor.clips(word="rose") and not (tmp_path / "ran").exists()


def test_it_listens_on_loopback_with_a_new_token_each_time(folder):
    with (
        fairhear.explore(folder, browser=False) as one,
        fairhear.explore(folder, browser=False) as two,
    ):
        assert one._server.socket.getsockname()[0] == "127.0.0.1"
        first, second = Visitor(one.address), Visitor(two.address)
        assert first.token != second.token and first.root != second.root
        with pytest.raises(InputError, match="cannot be used"):
            fairhear.explore(folder, browser=False, port=(port := urlsplit(one.address).port))
    socket.create_server(("127.0.0.1", port)).close()


def test_the_browser_is_given_an_address_that_works_once(folder, monkeypatch):
    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with fairhear.explore(folder, port=0) as explorer:
        visitor = Visitor(explorer.address)
        address = opened.get(timeout=30).removeprefix(visitor.root)
        assert visitor.token not in address
        assert visitor.token in visitor.follow(address).headers["Location"]
        assert visitor.follow(address).status == 403
