"""The parts of gpu_check.py that run recognisers and encoders."""

from difflib import SequenceMatcher
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import soundfile
import torch
import transformers

from fairhear.models import inference
from fairhear.models.aligners.ctc import CtcAligner
from fairhear.models.encoders import ge2e
from fairhear.models.inference import embed_rows, frames_of_rows, transcribe_rows
from fairhear.models.source import Model, ModelSource, find_model

# Float32 stays well below this, and the 10 bits of TF32 do not.
ROUNDING = 1e-4
BATCH = 16


def loaded_once():
    return patch.object(inference, "_load", cache(inference._load))


def check_transcripts(bench, source, in_cohort=None, rows=None):
    rows = bench.rows(4) if rows is None else rows
    ours, cpu = bench.on_both(
        lambda device: transcribe_rows(rows, Model(source, device=device), in_cohort)[0]
    )
    # A random model has near ties, so the odd token may differ.
    texts = ("\n".join(each["hypothesis"]) for each in (ours, cpu))
    bench.within("characters", 1 - SequenceMatcher(None, *texts, autojunk=False).ratio(), 0.02)
    bench.agree("confidence", ours["confidence"] + 1e-9, cpu["confidence"] + 1e-9, 1e-3)


def check_voices(bench, source):
    def voices(device):
        return embed_rows(bench.rows(4), Model(source, device=device))[0].to_numpy()

    bench.agree("voice vectors", *bench.on_both(voices), ROUNDING)


def check_frames(bench, source):
    rows = bench.rows(4)
    both = bench.on_both(
        lambda device: list(frames_of_rows(rows, Model(source, device=device), source.layers)[0])
    )
    states = (np.concatenate([frames["states"] for frames in each]) for each in both)
    bench.agree("frames", *states, ROUNDING)
    if source.family.has_emissions:
        aligner = CtcAligner(Model(source))
        ours, cpu = (
            np.concatenate([aligner(frames, "red green").alignment.labels for frames in each])
            for each in both
        )
        bench.within("aligned frames", np.mean(ours != cpu), 0.02)


def speed(bench, rows, work):
    """Seconds of audio in a second, from files to cached results, with the model loaded."""
    bench.seconds(lambda: work(rows[-BATCH:]))
    return rows["duration"].sum() / bench.seconds(lambda: work(rows), repeats=3)


def recogniser(name, bench):
    source = find_model(bench.model(name))
    rows = bench.rows(64) if name == "whisper" else bench.corpus
    with loaded_once():
        check_transcripts(bench, source)
        check_voices(bench, source)
        check_frames(bench, source)
        ours = speed(
            bench, rows, partial(transcribe_rows, model=Model(source, device=bench.device))
        )
    pipeline = transformers.pipeline(
        "automatic-speech-recognition", source.name, device=bench.device, dtype=torch.float32
    )
    options = {"batch_size": BATCH}
    if name == "whisper":
        tokens = pipeline.model.config.max_target_positions - 4
        options["generate_kwargs"] = {"language": "en", "num_beams": 1, "max_new_tokens": tokens}

    def peer(rows):
        pipeline([soundfile.read(path, dtype="float32")[0] for path in rows["audio"]], **options)

    bench.timed("× real time", ours, speed(bench, rows, peer), f"pipeline, batches of {BATCH}")


def encoder(name, bench):
    _voices(bench, find_model(bench.model(name)))


def speaker_lstm(bench):
    layers = {"lstm": torch.nn.LSTM(40, 256, 3), "linear": torch.nn.Linear(256, 256)}
    weights = bench.folder / "ge2e.pt"
    torch.save({"model_state": torch.nn.ModuleDict(layers).state_dict()}, weights)
    with patch.object(ge2e, "ge2e_weights", lambda: weights):
        _voices(bench, ModelSource("ge2e", "random", "ge2e"))


def _voices(bench, source):
    with loaded_once():
        check_voices(bench, source)
        work = partial(embed_rows, model=Model(source, device=bench.device))
        bench.timed("× real time", speed(bench, bench.rows(128), work))


PARTS = {name: partial(recogniser, name) for name in ("wav2vec2", "wavlm", "conformer", "whisper")}
PARTS |= {name: partial(encoder, name) for name in ("hubert", "x-vector")} | {"ge2e": speaker_lstm}
