"""`fairhear audit --model` from an empty cache, beside the model's bare forward passes."""

import json
import tempfile
import time
from pathlib import Path

import polars as pl
import torch
from harness import arguments, print_machine, print_table, time_command
from transformers import AutoModelForCTC, AutoProcessor

import fairhear
from fairhear.audio.clips import clips
from fairhear.models.source import DEFAULT_ENCODER


def main():
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, help="an empty folder to keep the cache in")
    options = parser.parse_args()
    corpus = options.corpora / "speechocean762" / "sample"
    print_machine("torch", "transformers")
    processor = AutoProcessor.from_pretrained(DEFAULT_ENCODER)
    plain = AutoModelForCTC.from_pretrained(DEFAULT_ENCODER).eval()

    with tempfile.TemporaryDirectory() as scratch:
        out, cache = Path(scratch, "out"), options.cache or Path(scratch, "cache")
        command = ("audit", corpus, "--model", DEFAULT_ENCODER, "--out", out)
        first, second = (time_command(*command, cache=cache) for _ in range(2))
        result = json.loads((out / "result.json").read_text())
        ours = pl.read_parquet(out / "utterances.parquet")["hypothesis"]

    inputs = [
        processor(clip.load(), sampling_rate=16000, return_tensors="pt").input_values
        for clip in clips(fairhear.read(corpus))
    ]
    started = time.perf_counter()
    with torch.inference_mode():
        tokens = [plain(each).logits[0].argmax(-1) for each in inputs]
    bare = time.perf_counter() - started

    rows = [
        ("bare forward passes, transformers", bare, None),
        ("fairhear audit, empty cache", *first),
        ("fairhear audit, second run", *second),
    ]
    print_table(
        ("run", "seconds", "against bare", "peak GB"),
        [(name, f"{s:.1f}", f"{s / bare:.2f}", f"{gb:.1f}" if gb else "") for name, s, gb in rows],
    )
    same = sum(text == processor.decode(each) for text, each in zip(ours, tokens, strict=True))
    print(f"\n{same:,} of {len(ours):,} hypotheses equal those of the bare passes.")
    keys = ("name", "speakers", "wer", "gap", "gap_interval", "verdict")
    print_table(keys, [[cohort[key] for key in keys] for cohort in result["cohorts"]])


if __name__ == "__main__":
    main()
