"""The peers of recognisers.py, greedy and in float32.

Each is a function that takes clips, and returns the work to time, which gives their texts.
"""

import importlib.util
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
import transformers

from fairhear.runtime.workers import available_cores

RATE = 16_000
MODELS = {
    "whisper": "openai/whisper-base",
    "wav2vec2": "facebook/wav2vec2-base-960h",
    "parakeet": "nvidia/parakeet-tdt-0.6b-v3",
}


def in_batches(transcribe, size):
    """Of like length, which is what suits padding."""

    @torch.inference_mode()
    def work(audio):
        order, texts = sorted(range(len(audio)), key=lambda n: len(audio[n])), {}
        for first in range(0, len(audio), size):
            batch = order[first : first + size]
            texts.update(zip(batch, transcribe([audio[n] for n in batch]), strict=True))
        return [texts[n].strip() for n in range(len(audio))]

    return lambda audio: partial(work, audio)


def at_sizes(transcribe, *sizes):
    return {f"transformers, batches of {size}": in_batches(transcribe, size) for size in sizes}


def loaded(name, loader):
    processor = transformers.AutoProcessor.from_pretrained(MODELS[name])
    extract = partial(processor.feature_extractor, sampling_rate=RATE, return_tensors="pt")
    return loader.from_pretrained(MODELS[name], dtype=torch.float32), processor, extract


def whisper(folder):
    network, processor, extract = loaded("whisper", transformers.WhisperForConditionalGeneration)

    def transcribe(audio):
        # Without the second call that it makes when a text ends in a timestamp.
        tokens = network.generate(**extract(audio), language="en", force_unique_generate_call=True)
        return processor.batch_decode(tokens, skip_special_tokens=True)

    has_peer = importlib.util.find_spec("faster_whisper")
    return at_sizes(transcribe, 1, 4, 16) | (faster_whisper(folder) if has_peer else {})


def faster_whisper(folder):
    """Its texts differ, since it pads the features with zeros and not the audio."""
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    converter = TransformersConverter(MODELS["whisper"], copy_files=["tokenizer.json"])
    load = partial(
        WhisperModel, converter.convert(str(folder / "ct2")), "cpu", compute_type="float32"
    )
    greedy = {"language": "en", "beam_size": 1, "temperature": 0, "without_timestamps": True}
    cores = available_cores()
    shared, batched = load(cpu_threads=1, num_workers=cores), load(cpu_threads=cores)

    def one(samples):
        segments, _ = shared.transcribe(samples, **greedy, no_speech_threshold=None)
        return "".join(segment.text for segment in segments).strip()

    def on_each_core(audio):
        with ThreadPoolExecutor(cores) as pool:
            return list(pool.map(one, audio))

    def together(audio):
        ends = np.cumsum([len(samples) for samples in audio]) / RATE
        spans = [{"start": a, "end": b} for a, b in zip([0, *ends], ends, strict=False)]
        segments, _ = BatchedInferencePipeline(batched).transcribe(
            np.concatenate(audio), **greedy, clip_timestamps=spans, batch_size=len(audio)
        )
        return [segment.text for segment in segments]

    return {
        "faster-whisper, a clip on each core": lambda audio: partial(on_each_core, audio),
        "faster-whisper, batches of 16": in_batches(together, 16),
    }


def wav2vec2(_):
    network, processor, extract = loaded("wav2vec2", transformers.AutoModelForCTC)

    def transcribe(audio):
        return processor.batch_decode(network(**extract(audio, padding=True)).logits.argmax(-1))

    return at_sizes(transcribe, 1, 4)


def parakeet(_):
    network, processor, extract = loaded("parakeet", transformers.ParakeetForTDT)

    def transcribe(audio):
        output = network.generate(**extract(audio), return_dict_in_generate=True)
        return processor.batch_decode(output.sequences, skip_special_tokens=True)

    return at_sizes(transcribe, 1, 8)


PEERS = {"whisper": whisper, "wav2vec2": wav2vec2, "parakeet": parakeet}
