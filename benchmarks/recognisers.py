"""fairhear's recognisers beside transformers and faster-whisper, on a CPU, with texts compared.

fairhear is timed from audio files to cached results, and each peer from samples in memory to
texts. Every model is loaded and warmed first. For faster-whisper: pip install faster-whisper
"""

import os
import time
import warnings
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from unittest.mock import patch

import numpy as np
import polars as pl
import soundfile
import torch
import transformers
from harness import arguments, print_machine, print_table
from recognisers_peers import MODELS, PEERS, RATE

import fairhear
from fairhear.audio.clips import clips
from fairhear.models import inference
from fairhear.models.backend import running_models
from fairhear.models.dense import Dense
from fairhear.models.source import Model, find_recogniser
from fairhear.runtime.workers import in_threads, thread_count

# Frames a second, the operations of a frame's products with weights, and those of its attention
# to one other frame.
OPERATIONS = {"wav2vec2": (50, 278.3e6, 12 * 4 * 768), "parakeet": (12.5, 1158e6, 24 * 6 * 1024)}
CLIPS = {"short": 24, "long": 6}


def speech(corpus, length, count):
    """A short clip is one utterance. A long one joins a speaker's, up to 30 seconds."""
    if length == "short":
        return [clip.load(RATE) for clip in clips(corpus.sample(count, seed=0))]
    speakers = corpus["speaker"].unique().sort().sample(count, seed=0)
    each = (clips(corpus.filter(speaker=speaker)) for speaker in speakers)
    return [np.concatenate([clip.load(RATE) for clip in own])[: 30 * RATE] for own in each]


def ours(name, precision, folder):
    model = Model(find_recogniser(MODELS[name]), device="cpu", precision=precision)

    def prepare(audio):
        place = Path(mkdtemp(dir=folder))
        paths = [str(place / f"{n}.wav") for n in range(len(audio))]
        for path, samples in zip(paths, audio, strict=True):
            soundfile.write(path, samples, RATE, "FLOAT")
        return partial(transcribe, pl.DataFrame({"id": paths, "audio": paths}), place / "cache")

    def transcribe(table, empty_cache):
        with patch.dict(os.environ, FAIRHEAR_CACHE=str(empty_cache)):
            return inference.transcribe_rows(table, model)[0]["hypothesis"].to_list()

    return prepare


def product_rate():
    """Operations a second in large float32 products: torch's or oneDNN's, whichever is faster."""
    rows, weight, repeats = torch.randn(2048, 1024), torch.randn(2048, 1024), 20 * thread_count()
    times = []
    with running_models():
        for product in (Dense(weight), partial(torch.nn.functional.linear, weight=weight)) * 2:
            started = time.perf_counter()
            for _ in in_threads(product, [rows] * repeats):
                pass
            times.append(time.perf_counter() - started)
    return 2 * repeats * rows.numel() * len(weight) / min(times)


def operations(name, audio):
    rate, with_weights, with_frames = OPERATIONS[name]
    frames = np.array([len(samples) / RATE * rate for samples in audio])
    return frames @ (with_weights + with_frames * frames)


def compare(name, sets, folder, peak):
    """Rows of the table. The first peer is transformers on one clip at a time."""
    runs = {f"fairhear, {each}": ours(name, each, folder) for each in ("float32", "bfloat16")}
    runs |= PEERS[name](folder)
    for length, audio in sets.items():
        seconds, texts = {}, {}
        for label, prepare in runs.items():
            prepare([audio[0][: 2 * RATE]])()
            work, started = prepare(audio), time.perf_counter()
            texts[label] = work()
            seconds[label] = time.perf_counter() - started
        expected, base = list(texts.values())[2], seconds["fairhear, float32"]
        for label, taken in seconds.items():
            same = sum(a == b for a, b in zip(texts[label], expected, strict=True))
            counted = name in OPERATIONS and "bfloat16" not in label
            yield (
                *(name, length, label, f"{sum(map(len, audio)) / RATE / taken:.1f}"),
                f"{taken / base:.2f}",
                f"{operations(name, audio) / taken / peak:.0%}" if counted else "",
                f"{same} of {len(audio)}",
            )


@contextmanager
def loaded_once():
    with patch.object(inference, "loaded", cache(inference.loaded)):
        yield


def main():
    parser = arguments(__doc__)
    parser.add_argument("models", nargs="*", help=f"any of: {', '.join(MODELS)}")
    parser.add_argument("--lengths", nargs="+", choices=CLIPS, default=CLIPS)
    parser.add_argument("--scale", type=float, default=1, help="times as many clips")
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"there is no model {unknown.pop()}")
    print_machine("torch", "transformers")
    warnings.filterwarnings("ignore", "Using the model-agnostic default")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    corpus = fairhear.read(options.corpora / "speechocean762" / "sample")
    sets = {
        each: speech(corpus, each, round(options.scale * CLIPS[each])) for each in options.lengths
    }
    for length, audio in sets.items():
        print(
            f"{len(audio)} {length} clips of {np.mean([*map(len, audio)]) / RATE:.1f} s on average"
        )
    peak = product_rate()
    print(f"Matrix products: {peak / 1e9:.0f} GFLOP/s in float32", flush=True)

    def rows():
        for name in options.models or MODELS:
            with TemporaryDirectory() as folder, loaded_once():
                yield from compare(name, sets, Path(folder), peak)

    header = (
        "Model",
        "Clips",
        "Run",
        "× real time",
        "Time against fairhear's",
        "Of the product rate",
    )
    print_table((*header, "Texts equal to transformers'"), rows())


if __name__ == "__main__":
    main()
