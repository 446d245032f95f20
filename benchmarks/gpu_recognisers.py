"""The parts of gpu_check.py that run recognisers and encoders."""

from difflib import SequenceMatcher
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import soundfile
import torch
import transformers
from gpu_bench import GENERATIVE

from fairhear.models import inference
from fairhear.models.aligners.ctc import CtcAligner
from fairhear.models.devices import pick_device
from fairhear.models.encoders import ge2e
from fairhear.models.inference import embed_rows, frames_of_rows, transcribe_rows
from fairhear.models.source import Model, ModelSource, find_model

# Float32 stays well below this, and the 10 bits of TF32 do not.
ROUNDING = 1e-4
# Once a near tie falls the other way, a decoder writes other tokens.
HALF_ROUNDING = {"confidence": 0.5, "voice vectors": 0.1}
BATCHES = 16, 64


def loaded_once():
    return patch.object(inference, "loaded", cache(inference.loaded))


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


def check_half_precision(bench, source):
    """Against float32 on the same device. Random weights have too many ties to compare texts."""
    rows, found = bench.rows(4), []
    for precision in (bench.half, "float32"):
        model = Model(source, device=bench.device, precision=precision)
        with bench.empty_cache():
            confidence = transcribe_rows(rows, model)[0]["confidence"]
            found.append({"confidence": confidence + 1e-9})
            if source.family.encoder:
                found[-1]["voice vectors"] = embed_rows(rows, model)[0].to_numpy()
    for what, half in found[0].items():
        bench.agree(f"{what} in {bench.half}", half, found[1][what], HALF_ROUNDING[what])


def short_of_memory(bench):
    """A real out-of-memory error: the card is limited to half of what the batches took."""
    if not bench.device.startswith("cuda"):
        return
    model = Model(find_model(bench.model("wav2vec2")), device=bench.device)
    with loaded_once():
        embed = partial(embed_rows, bench.corpus, model)
        torch.cuda.reset_peak_memory_stats(bench.device)
        with bench.empty_cache():
            whole = embed()[0].to_numpy()
        held, peak = (
            torch.cuda.memory_allocated(bench.device),
            torch.cuda.max_memory_allocated(bench.device),
        )
        card, before = pick_device(bench.device), torch.cuda.memory_stats(bench.device)["num_ooms"]
        torch.cuda.empty_cache()
        total = torch.cuda.get_device_properties(card).total_memory
        torch.cuda.set_per_process_memory_fraction((held + peak) / 2 / total, card)
        try:
            with bench.empty_cache():
                halved = embed()[0].to_numpy()
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0, card)
    bench.within(
        "memory never ran out", int(torch.cuda.memory_stats(card)["num_ooms"] == before), 0
    )
    bench.agree("voice vectors in halved batches", halved, whole, ROUNDING)


def speed(bench, rows, work):
    """Seconds of audio in a second, from files to cached results, with the model loaded."""
    bench.seconds(lambda: work(rows[-BATCHES[0] :]))
    return rows["duration"].sum() / bench.seconds(lambda: work(rows), repeats=2)


def recogniser(name, bench):
    source = find_model(bench.model(name))
    # The models that take one clip at a time are given fewer.
    rows = bench.rows(64) if name in ("wavlm", "conformer") else bench.corpus
    with loaded_once():
        check_transcripts(bench, source)
        check_voices(bench, source)
        check_frames(bench, source)
        check_half_precision(bench, source)
        model = Model(source, device=bench.device, precision=bench.half)
        ours = speed(bench, rows, partial(transcribe_rows, model=model))
    # transformers cannot cut windows.
    peer = () if name == "cut-whisper" else pipeline_speed(bench, source, rows)
    bench.timed(f"× real time, {bench.half}", ours, *peer)


def generative(name, bench):
    source = find_model(bench.model(name))
    with loaded_once():
        check_transcripts(bench, source)
        check_half_precision(bench, source)


def pipeline_speed(bench, source, rows):
    """In the same precision, at its better batch size."""
    pipeline = transformers.pipeline(
        "automatic-speech-recognition", source.name, device=bench.device, dtype=bench.half
    )
    options = {}
    if source.family_name == "whisper":
        tokens = pipeline.model.config.max_target_positions - 4
        options["generate_kwargs"] = {"language": "en", "num_beams": 1, "max_new_tokens": tokens}

    def peer(size, rows):
        audio = [soundfile.read(path, dtype="float32")[0] for path in rows["audio"]]
        pipeline(audio, batch_size=size, **options)

    sizes = BATCHES[:1] if bench.small else BATCHES
    best, size = max((speed(bench, rows, partial(peer, size)), size) for size in sizes)
    return best, f"pipeline, batches of {size}"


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


RECOGNISERS = "wav2vec2", "wavlm", "conformer", "whisper", "cut-whisper", "parakeet"
PARTS = {name: partial(recogniser, name) for name in RECOGNISERS} | {"memory": short_of_memory}
PARTS |= {name: partial(generative, name) for name in GENERATIVE}
PARTS |= {name: partial(encoder, name) for name in ("hubert", "x-vector")} | {"ge2e": speaker_lstm}
