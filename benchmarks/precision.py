"""What --precision bfloat16 does to each cohort's WER, on clips of speechocean762.

Transcripts go to the usual cache, so a second run is quick.
"""

import numpy as np
import polars as pl
from harness import arguments, print_machine, print_table
from recognisers_peers import MODELS

import fairhear

COHORTS = {"children up to 8": pl.col("age") <= 8, "everyone else": pl.col("age") > 8}


def figures(full, half):
    """The change has a 95% interval from resampling speakers."""
    both = full.with_columns(change=half["errors"] - full["errors"])
    sums = both.group_by("speaker").agg(pl.sum("change", "words")).sort("speaker")
    draws = np.random.default_rng(0).integers(sums.height, size=(2000, sums.height))
    changes, words = (sums[name].to_numpy()[draws].sum(axis=1) for name in ("change", "words"))
    low, high = np.percentile(100 * changes / words, [2.5, 97.5])
    before, after = (100 * each["errors"].sum() / each["words"].sum() for each in (full, half))
    differing = (full["hypothesis"] != half["hypothesis"]).sum()
    change = f"{after - before:+.1f} ({low:+.1f} to {high:+.1f})"
    return f"{before:.1f}", f"{after:.1f}", change, f"{differing} of {full.height}"


def rows(name, table, device):
    scored = []
    for precision in ("float32", "bfloat16"):
        heard = fairhear.transcribe(table, model=MODELS[name], precision=precision, device=device)
        scored.append(fairhear.score(heard.table).table)
    for cohort, rule in COHORTS.items():
        yield name, cohort, *figures(*(each.filter(rule) for each in scored))


def main():
    parser = arguments(__doc__)
    parser.add_argument("models", nargs="*", help=f"any of: {', '.join(MODELS)}")
    parser.add_argument("--clips", type=int, default=150, help="of each cohort")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    print_machine("torch", "transformers")
    corpus = fairhear.read(options.corpora / "speechocean762" / "sample")
    shuffled = corpus.sample(fraction=1, shuffle=True, seed=0)
    table = pl.concat(shuffled.filter(rule).head(options.clips) for rule in COHORTS.values())
    print_table(
        ("Model", "Cohort", "WER, float32", "bfloat16", "Change", "Texts that differ"),
        (row for name in options.models or MODELS for row in rows(name, table, options.device)),
    )


if __name__ == "__main__":
    main()
