"""What the parts of gpu_check.py share: speech, random models, and the record of results."""

import json
import os
import sys
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from shutil import copytree
from tempfile import mkdtemp
from unittest.mock import patch

import numpy as np
import polars as pl
import soundfile
import torch

import fairhear
from fairhear.audio.clips import clips
from fairhear.models.devices import best_precision

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from tiny_generative import save_generative  # noqa: E402
from tiny_models import save_model, save_parakeet, save_whisper  # noqa: E402

RATE = 16_000
BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12}
BASE |= {"intermediate_size": 3072, "conv_dim": (512,) * 7}
BASE |= {"num_conv_pos_embeddings": 128, "num_conv_pos_embedding_groups": 16}
ARCHITECTURES = {
    "wav2vec2": ("Wav2Vec2ForCTC", {}),
    "wavlm": ("WavLMForCTC", {}),
    "conformer": ("Wav2Vec2ConformerForCTC", {"position_embeddings_type": "rotary"}),
    "hubert": ("HubertModel", {}),
    "x-vector": ("WavLMForXVector", {}),
}
# whisper-small, writing 32 tokens: about what ten seconds of speech take.
WHISPER = {"width": 768, "layers": 12, "heads": 12, "words": 51_760, "positions": 36}
# Always tiny: the work is in transformers' own `generate`, so only the plumbing is checked.
GENERATIVE = "canary", "moonshine", "qwen3_asr"
# The encoder of parakeet-tdt-0.6b.
PARAKEET = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 8}
PARAKEET |= {"intermediate_size": 4096, "subsampling_conv_channels": 256}


@dataclass
class Bench:
    folder: Path
    device: str
    small: bool
    part: str = ""
    checks: list = field(default_factory=list)
    timings: list = field(default_factory=list)

    @cached_property
    def corpus(self):
        """Clips of 4 to 16 seconds from short to long, which is the order that suits a batch."""
        source = fairhear.read(ROOT / "examples" / "synthetic" / "synthetic.csv")
        speech = np.concatenate([clip.load(RATE) for clip in clips(source[:20])])
        random, rows = np.random.default_rng(0), []
        for n, seconds in enumerate(np.linspace(*((1, 2, 4) if self.small else (4, 16, 256)))):
            samples = np.resize(np.roll(speech, random.integers(len(speech))), int(seconds * RATE))
            path = self.folder / f"{n}.wav"
            soundfile.write(path, samples + 0.003 * random.standard_normal(len(samples)), RATE)
            words = random.choice(" ".join(source["text"]).lower().split(), int(2.5 * seconds))
            rows.append((str(n), f"s{n}", str(path), " ".join(words), 7 + n % 3 * 9, seconds))
        columns = ["id", "speaker", "audio", "text", "age", "duration"]
        return fairhear.read(pl.DataFrame(rows, schema=columns, orient="row"))

    @cached_property
    def half(self):
        """The default on a GPU. A CPU stands in for one with bfloat16."""
        return "bfloat16" if self.device == "cpu" else best_precision(self.device)

    def rows(self, count):
        return self.corpus.gather_every(max(1, self.corpus.height // count))[:count]

    def model(self, name):
        folder = self.folder / name
        if folder.exists():
            return folder
        if name == "whisper":
            return save_whisper(folder, **({"positions": 8} if self.small else WHISPER))
        if name == "cut-whisper":
            config = copytree(self.model("whisper"), folder) / "config.json"
            tuned = {"format_version": 1, "cohort": None, "cut_windows": True}
            config.write_text(json.dumps(json.loads(config.read_text()) | {"fairhear": tuned}))
            return folder
        if name in GENERATIVE:
            return save_generative(folder, name, max_new_tokens=8)
        if name == "parakeet":
            return save_parakeet(folder, **({} if self.small else PARAKEET))
        architecture, settings = ARCHITECTURES[name]
        return save_model(folder, architecture, **settings, **({} if self.small else BASE))

    def new_folder(self):
        return Path(mkdtemp(dir=self.folder))

    def empty_cache(self):
        """Otherwise one device would be handed the other's results."""
        return patch.dict(os.environ, FAIRHEAR_CACHE=str(self.new_folder()))

    def on_both(self, work):
        """`work(device)` on the device under test, and on the CPU."""
        results = []
        for device in (self.device, "cpu"):
            with self.empty_cache():
                results.append(work(device))
        return results

    def agree(self, what, found, expected, limit):
        found, expected = (np.asarray(each, np.float64) for each in (found, expected))
        self.within(what, np.linalg.norm(found - expected) / np.linalg.norm(expected), limit)

    def within(self, what, difference, limit):
        verdict = "ok" if difference <= limit else "FAILED"
        self.checks.append((self.part, what, f"{difference:.1g}", f"{limit:g}", verdict))

    def seconds(self, work, repeats=1):
        """The median time of `work`, waiting for the device."""
        times = []
        for _ in range(1 if self.small else repeats):
            with self.empty_cache():
                self.wait()
                started = time.perf_counter()
                work()
                self.wait()
                times.append(time.perf_counter() - started)
        return float(np.median(times))

    def wait(self):
        if self.device.startswith("cuda"):
            torch.cuda.synchronize(self.device)

    def timed(self, unit, ours, theirs=None, peer=""):
        figures = ("" if each is None else f"{each:,.1f}" for each in (ours, theirs))
        self.timings.append((self.part, unit, *figures, peer))
