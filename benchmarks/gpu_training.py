"""The parts of gpu_check.py that train."""

import time
from contextlib import suppress
from functools import partial
from unittest.mock import patch

import numpy as np
import polars as pl
from gpu_recognisers import check_transcripts, check_voices, loaded_once

import fairhear
from fairhear.models.source import find_model
from fairhear.training.checkpoint import Checkpoint
from fairhear.training.optimiser import Optimiser


def training(name, bench):
    is_rnnt = name in ("small", "paper")
    start = {"preset": name} if is_rnnt else {"model": bench.model(name)}
    rows, few = bench.rows(8), {"updates": 2 if bench.small else 4, "batch_seconds": 20}

    def train(device=bench.device, rows=rows, out=None, **options):
        if name in ("whisper", "parakeet"):
            # Their random vocabularies have no other words.
            rows = rows.with_columns(text=pl.lit("w1 w2 w3 w4" if name == "parakeet" else "Ww."))
        return fairhear.train(
            rows, out=out or bench.new_folder(), device=device, **start, **options
        )

    with loaded_once():
        # Each device draws its own dropout.
        plain = few | {"dropout": 0}
        ours, cpu = bench.on_both(partial(train, precision="float32", **plain))
        bench.agree("losses in float32", ours.losses, cpu.losses, 1e-3)
        with bench.empty_cache():
            mixed = train(**plain)
            precision = mixed.settings["precision"]
            bench.agree(f"losses in {precision}", mixed.losses, cpu.losses, 0.05)
            told = few | {"cohort": "age <= 8", "dro": True, "dropout": 0.1}
            unbroken, resumed = train(**told), _resumed(partial(train, **told), bench.new_folder())
            bench.agree("losses when resumed", resumed.losses, unbroken.losses, 2e-3)
            source = find_model(resumed.out)
            if not bench.small:
                many = partial(train, rows=bench.rows(64), updates=24)
                bench.timed(f"ms an update, {precision}", _update_time(bench, many))
        # An RNN-T this young writes on and on, so it is given little audio.
        short = bench.corpus[:2]
        check_transcripts(bench, source, short["age"] <= 8, short)
        if name == "small":
            check_voices(bench, source)


def _resumed(train, out):
    save = Checkpoint.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with patch.object(Checkpoint, "save", save_and_stop), suppress(KeyboardInterrupt):
        train(out=out, checkpoint_seconds=0)
    result = train(out=out)
    assert result.resumed_at == 1
    return result


def _update_time(bench, train):
    step, ends = Optimiser.step, []

    def timed_step(*arguments):
        step(*arguments)
        bench.wait()
        ends.append(time.perf_counter())

    with patch.object(Optimiser, "step", timed_step):
        train()
    return 1000 * np.median(np.diff(ends))


NAMES = ("small", "paper", "wav2vec2", "wavlm", "conformer", "whisper", "parakeet")
PARTS = {f"train-{name}": partial(training, name) for name in NAMES}
