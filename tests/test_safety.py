"""Nothing that is read is run, nothing but a download uses the network, no result is stale."""

import json
import os
import pickle
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import polars as pl
import pytest
import torch
from support import SYNTHETIC, run_cli
from tiny_models import save_model

import fairhear
from fairhear import InputError


@pytest.fixture(scope="module")
def table():
    return fairhear.read(SYNTHETIC / "synthetic.csv").gather_every(4)


@pytest.fixture
def model(tmp_path):
    return save_model(tmp_path / "model", "Wav2Vec2ForCTC")


@pytest.fixture
def trap(tmp_path):
    """An object that leaves a mark when it is unpickled. The test fails if there is a mark."""

    class Trap:
        mark = str(tmp_path / "mark")

        def __reduce__(self):
            return os.mkdir, (self.mark,)

    yield Trap()
    assert not (tmp_path / "mark").exists()


@pytest.fixture
def no_network(monkeypatch):
    tried = []

    def refuse(*arguments, **_):
        tried.append(arguments)
        raise OSError("This test allows no network.")

    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert not tried


def test_work_with_a_model_on_disk_opens_no_socket(table, model, tmp_path, no_network):
    heard = fairhear.transcribe(table, model=model, out=tmp_path / "heard.jsonl").table
    remote = table["audio"].clone().scatter(0, "http://audio.invalid/a.wav")
    result = fairhear.audit(table.with_columns(remote), model=model, out=tmp_path / "audit")
    assert "download it first" in result.ledger.rows["detail"][0]
    fairhear.score(heard, out=tmp_path / "score")
    fairhear.label(table, cohort="style = 'squeaky'", out=tmp_path / "labelled.xlsx")
    fairhear.convert(table, to="lhotse", out=tmp_path / "lhotse")
    twice = heard.unpivot(["text", "hypothesis"], index="id", variable_name="transcriber")
    fairhear.agreement(twice.rename({"value": "text"}), out=tmp_path / "agreement")
    with pytest.raises(InputError, match="no such file"):
        fairhear.read("http://corpus.invalid/a.parquet")


def test_a_model_that_changes_in_place_gives_new_results(table, model):
    before = fairhear.transcribe(table.head(3), model=model).table
    after = fairhear.transcribe(table.head(3), model=save_model(model, "Wav2Vec2ForCTC", 1)).table
    assert (before["confidence"] != after["confidence"]).all()


def test_a_pickle_among_a_models_weights_is_not_run(table, model, trap):
    (model / "model.safetensors").unlink()
    torch.save({"lm_head.weight": trap}, model / "pytorch_model.bin")
    with pytest.raises(InputError, match="Cannot load the model"):
        fairhear.transcribe(table.head(1), model=model)


def test_a_models_own_code_is_not_run(table, model, trap):
    (model / "own.py").write_text(f"import os\nos.mkdir({trap.mark!r})\n")
    config = json.loads((model / "config.json").read_text())
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModelForCTC": "own.B"}}
    (model / "config.json").write_text(json.dumps(config | own))
    with pytest.raises(InputError, match="Cannot load the model"):
        fairhear.transcribe(table.head(1), model=model)


@pytest.mark.parametrize("name", ["a.pkl", "a.json", "a.npz", "a.parquet"])
def test_a_pickle_as_corpus_or_cohort_is_not_run(table, tmp_path, trap, name):
    (tmp_path / name).write_bytes(pickle.dumps(trap))
    if name == "a.npz":
        np.savez(tmp_path / name, rule=np.array([trap]))
    with pytest.raises(InputError):
        fairhear.score(tmp_path / name)
    with pytest.raises(InputError):
        fairhear.label(table, cohort=tmp_path / name)


def test_a_command_in_a_corpus_is_not_run_unasked(table, model, tmp_path, trap):
    command = f"mkdir {trap.mark} |"
    (tmp_path / "wav.scp").write_text(f"a {command}\n")
    in_cell = table.head(1).with_columns(audio=pl.lit(command), _command_allowed=True)
    for corpus, allowed in ((tmp_path / "wav.scp", False), (in_cell, True)):
        with pytest.raises(InputError, match="--allow-commands"):
            fairhear.transcribe(corpus, model=model, allow_commands=allowed)


class Refusing(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(404)

    do_GET = do_HEAD


def test_a_failed_download_says_what_to_do(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Refusing) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        arguments = ("audit", SYNTHETIC / "synthetic.csv", "--model", "some/model")
        done = run_cli(*arguments, cwd=tmp_path, env=os.environ | settings | {"NO_PROXY": "*"})
        hub.shutdown()
    assert done.returncode == 2
    assert "download it elsewhere and give its folder" in done.stderr
