"""Other tools at the jobs of `everything.py`. Like fairhear, each starts from the same file."""

from pathlib import Path

import polars as pl

# An interval needs about 1,000, which would take minutes here.
RESAMPLES = 10


def _texts(corpus):
    table = pl.read_parquet(corpus, columns=["text", "hypothesis"])
    return table["text"].to_list(), table["hypothesis"].to_list()


def jiwer(corpus, **_):
    import jiwer

    jiwer.wer(*_texts(corpus))


def werx(corpus, **_):
    import werx

    werx.wer(*_texts(corpus))


def kaldialign(corpus, **_):
    import kaldialign

    kaldialign.batch_error_rate(*([text.split() for text in side] for side in _texts(corpus)))


def fairlearn(corpus, by, **_):
    from fairlearn.metrics import MetricFrame

    counts = pl.read_parquet(corpus)
    MetricFrame(
        metrics=lambda words, errors: errors.sum() / words.sum(),
        y_true=counts["words"].to_numpy(),
        y_pred=counts["errors"].to_numpy(),
        sensitive_features=counts[by].to_numpy(),
        n_boot=RESAMPLES,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )


def lhotse(corpus, out, **_):
    from lhotse import load_manifest
    from lhotse.kaldi import export_to_kaldi

    parts = (
        load_manifest(Path(corpus, f"{name}.jsonl")) for name in ("recordings", "supervisions")
    )
    export_to_kaldi(*parts, out)


def transformers(corpus, model, **_):
    import soundfile
    import soxr
    import torch
    from transformers import AutoModelForCTC, AutoProcessor

    network, processor = (kind.from_pretrained(model) for kind in (AutoModelForCTC, AutoProcessor))
    for file in pl.read_parquet(corpus)["audio"]:
        samples = soxr.resample(*soundfile.read(file, dtype="float32"), 16_000)
        with torch.inference_mode():
            logits = network(**processor(samples, sampling_rate=16_000, return_tensors="pt")).logits
        processor.batch_decode(logits.argmax(-1))
