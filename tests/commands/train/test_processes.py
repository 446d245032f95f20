import json
import os
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file
from tiny_models import save_model
from tone_speech import tone_corpus

import fairhear
from fairhear import InputError

pytestmark = pytest.mark.slow

# Through a file, because torch's own rendezvous server would listen on every interface.
WORKER = """
import os, sys, torch.distributed
from fairhear.cli import main
torch.distributed.init_process_group(
    "gloo", f"file://{sys.argv.pop(1)}", rank=int(os.environ["RANK"]), world_size=2
)
main()
"""


@pytest.fixture
def corpus(tmp_path):
    tone_corpus(tmp_path / "audio", speakers=3, each=5).write_csv(tmp_path / "train.csv")
    return tmp_path / "train.csv"


def flags(options):
    words = ([f"--{name.replace('_', '-')}", str(value)] for name, value in options.items())
    return [word for pair in words for word in pair if word != "True"]


def test_a_killed_run_resumes_to_the_very_same_weights(corpus, tmp_path):
    options = {"updates": 80, "batch_seconds": 3, "cohort": "age <= 8", "dro": True, "dropout": 0.1}
    out = tmp_path / "killed"
    command = [
        sys.executable,
        "-m",
        "fairhear",
        "train",
        corpus,
        *flags(options),
        "--json",
        "--out",
    ]
    with subprocess.Popen([*command, out, "--checkpoint-seconds", "0.3"]) as process:
        while not (out / ".unfinished" / "checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert not (out / "config.json").exists()

    with pytest.raises(InputError, match="unfinished run with other data"):
        fairhear.train(corpus, out=out, seed=1, **options)
    # In fresh processes too: after other tests, this one rounds differently.
    resumed, unbroken = (
        json.loads(subprocess.check_output([*command, each]))
        for each in (out, tmp_path / "unbroken")
    )
    assert 0 < resumed["resumed_at"] < 80
    assert all(resumed[key] == unbroken[key] for key in ("losses", "cohort_weight"))
    weights = [(each / "model.safetensors").read_bytes() for each in (out, tmp_path / "unbroken")]
    assert weights[0] == weights[1]
    assert not (out / ".unfinished").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
@pytest.mark.parametrize("kind", ["rnnt", "ctc"])
def test_two_processes_learn_what_one_learns(corpus, tmp_path, kind):
    options = {"updates": 12, "batch_seconds": 2, "dropout": 0, "precision": "float32"}
    options |= {"device": "cpu", "learning_rate": 1e-3}
    if kind == "ctc":
        options["model"] = save_model(tmp_path / "base", "Wav2Vec2ForCTC")
    out = tmp_path / "two"
    command = [sys.executable, "-c", WORKER, tmp_path / "meeting", "train", corpus, "--out", out]
    shared = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}
    shared |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    # --precision decides, whatever Accelerate was configured with.
    shared |= {"ACCELERATE_MIXED_PRECISION": "bf16"}
    workers = [
        subprocess.Popen(
            [*command, *flags(options), "--json"],
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank},
            stdout=subprocess.PIPE,
        )
        for rank in "01"
    ]
    try:
        first, second = (worker.communicate(timeout=300)[0] for worker in workers)
    finally:
        for worker in workers:
            worker.kill()
    assert [worker.returncode for worker in workers] == [0, 0]
    assert second == b""
    result, alone = json.loads(first), fairhear.train(corpus, out=tmp_path / "one", **options)
    assert (result["processes"], result["utterances"]) == (2, 15)
    # The RNN-T's backward LSTM hears its batch's padding, which differs once the batch is split.
    assert result["losses"] == pytest.approx(alone.losses, rel=0.05 if kind == "rnnt" else 1e-4)
    if kind == "ctc":
        ours, theirs = (load_file(f"{each}/model.safetensors") for each in (out, alone.out))
        torch.testing.assert_close(ours["lm_head.weight"], theirs["lm_head.weight"])
