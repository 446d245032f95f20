"""The audit of transcripts: EdAcc by accent beside Fairlearn, and simulated corpora at scale."""

import json
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import polars as pl
from fairlearn.metrics import MetricFrame
from harness import arguments, print_machine, print_table, time_command

import fairhear

UTTERANCES_EACH = 20


def beside_fairlearn(file):
    table = fairhear.read(file)
    scored = fairhear.score(table).table
    errors, words, accents = (scored[name].to_numpy() for name in ("errors", "words", "accent"))
    started = time.perf_counter()
    MetricFrame(
        metrics=lambda words, errors: np.sum(errors) / np.sum(words),
        y_true=words,
        y_pred=errors,
        sensitive_features=accents,
        n_boot=1000,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    peer = time.perf_counter() - started

    def best(**options):
        return min(timeit.repeat(lambda: fairhear.audit(table, by="accent", **options), number=1))

    with tempfile.TemporaryDirectory() as out:
        command = time_command("audit", file, "--by", "accent", "--out", out)[0]
    times = {
        "Fairlearn's MetricFrame, 1,000 resamples, given the error counts": peer,
        "fairhear.audit, scoring the texts too": best(),
        'fairhear.audit, normalize="none"': best(normalize="none"),
        "fairhear audit, from the file to the report": command,
    }
    rows = [(name, f"{seconds:.2f}", f"{peer / seconds:.0f}×") for name, seconds in times.items()]
    print_table(("EdAcc by accent", "seconds", "speed"), rows)


def simulated_corpus(file, speakers):
    """EdAcc's rows dealt to simulated speakers. A tenth get worse rows, and voices that show it."""
    random = np.random.default_rng(0)
    pool = fairhear.score(file).table.sort(pl.col("errors") / (pl.col("words") + 1))
    is_hard, speaker = (
        random.random(speakers) < 0.1,
        np.repeat(np.arange(speakers), UTTERANCES_EACH),
    )
    places = random.random(len(speaker)) ** np.where(is_hard, 0.5, 1)[speaker]
    voices = random.standard_normal((speakers, 256), np.float32)
    voices[:, :8] += 2 * is_hard[:, None]
    embeddings = voices[speaker] + random.standard_normal((len(speaker), 256), np.float32)
    return pool["text", "hypothesis"][(places * pool.height).astype(int)].with_columns(
        id=pl.format("u{}", pl.int_range(pl.len())),
        speaker=pl.Series(speaker).cast(pl.String),
        confidence=np.clip(1 - places / 2 + random.normal(0, 0.1, len(speaker)), 0, 1),
        age=random.integers(6, 90, speakers)[speaker],
        gender=random.choice(["f", "m"], speakers)[speaker],
        accent=random.choice(pool["accent"].unique().sort(), speakers)[speaker],
        embedding=pl.Series(embeddings),
    )


def at_scale(file, speakers):
    with tempfile.TemporaryDirectory() as scratch:
        corpus, out = Path(scratch, "corpus.parquet"), Path(scratch, "out")
        simulated_corpus(file, speakers).write_parquet(corpus)
        seconds, peak = time_command("audit", corpus, "--out", out)
        cohorts = json.loads((out / "result.json").read_text())["cohorts"]
    worse = ", ".join(cohort["name"] for cohort in cohorts if cohort["verdict"] == "worse")
    return (
        f"{speakers * UTTERANCES_EACH:,}",
        f"{speakers:,}",
        f"{seconds:.1f}",
        f"{peak:.1f}",
        worse,
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=("fairlearn", "scale"))
    options = parser.parse_args()
    file = options.corpora / "edacc" / "parakeet-tdt-0.6b-v3.jsonl.gz"
    print_machine("fairlearn", "pandas", "polars")
    if options.only != "scale":
        beside_fairlearn(file)
    if options.only != "fairlearn":
        header = ("utterances", "speakers", "seconds", "peak GB", "found worse")
        print_table(header, (at_scale(file, speakers) for speakers in (5_000, 50_000)))


if __name__ == "__main__":
    main()
