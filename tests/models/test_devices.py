import subprocess
import sys

import pytest
import torch
from support import ROOT, SYNTHETIC
from tiny_models import save_model

import fairhear
from fairhear.models.devices import full_float32, pick_device


@pytest.mark.parametrize(
    ("gpus", "has_mps", "rank", "name", "expected"),
    [
        (0, False, None, "auto", "cpu"),
        (0, True, None, "auto", "mps"),
        (2, False, None, "auto", "cuda"),
        (2, False, "1", "auto", "cuda:1"),
        (2, False, "1", "cuda", "cuda:1"),
        (1, False, "1", "auto", "cuda:0"),
        (2, False, "1", "cuda:0", "cuda:0"),
    ],
)
def test_each_process_takes_its_own_gpu(monkeypatch, gpus, has_mps, rank, name, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: has_mps)
    monkeypatch.setattr(torch, "empty", lambda _, device: type("Tensor", (), {"device": device}))
    monkeypatch.delenv("LOCAL_RANK", raising=False)
    if rank:
        monkeypatch.setenv("LOCAL_RANK", rank)
    assert pick_device(name) == expected


def test_the_callers_float32_precision_is_set_aside_and_restored(tmp_path):
    backends, table = torch.backends, fairhear.read(SYNTHETIC / "synthetic.csv")[:1]
    levels = backends, backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn
    before = [level.fp32_precision for level in levels]
    with backends.flags(fp32_precision="tf32"):
        with full_float32():
            assert "tf32" not in [level.fp32_precision for level in levels]
        result = fairhear.transcribe(table, model=save_model(tmp_path, "HubertForCTC", seed=7))
        assert result.table["hypothesis"][0]
        assert {level.fp32_precision for level in levels} == {"tf32"}
    assert [level.fp32_precision for level in levels] == before


@pytest.mark.slow
def test_the_gpu_check_runs_on_a_cpu():
    parts = "wav2vec2", "whisper", "parakeet", "ge2e", "train-wavlm", "transducer-loss", "shapley"
    command = [sys.executable, ROOT / "benchmarks" / "gpu_check.py", "--device", "cpu", "--small"]
    printed = subprocess.check_output([*command, *parts], text=True)
    assert all(f"| {part} |" in printed for part in parts)
    assert printed.endswith("\n0 failed\n")
