"""`fairhear value` and `select` on real speech, as Markdown tables.

    python benchmarks/valuation.py [frames] [select] [women] [children] [speed]

Figures are the mean and the standard deviation over the seeds. Selections are scored by the proxy
with K = 8 and every dimension, on test speakers that `value` never saw.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import arguments, measurements, print_machine, print_table, report, time_command
from suspects_data import speechocean

import fairhear
from fairhear.models.source import DEFAULT_ENCODER, Model, find_model
from fairhear.valuation.frames.extraction import FrameExtractor
from fairhear.valuation.frames.projection import Projection
from fairhear.valuation.frames.proxy import first_kept, nearest_of_others, neighbour_labels
from fairhear.valuation.planting import plant_errors
from fairhear.valuation.priority.coverage import Coverage
from fairhear.valuation.shapley.recursion import majority

SEEDS = 0, 1, 2
PLANTED, K, RANDOM_DRAWS = 0.15, 8, 5
# Selection leans little on the Shapley values, so a smaller sample saves most of the time.
SELECTING = {"validation_frames": 6000, "witness": "none"}


class Judge:
    """The proxy's accuracy on a test corpus, for any subset of a training corpus's frames."""

    def __init__(self, train, test, scratch):
        self._framing = FrameExtractor("phones", model=Model(find_model(DEFAULT_ENCODER)), layer=8)
        self._scratch, self.train = scratch, self._framing.frames(train, "", scratch / "train")
        self._test = self._framing.frames(test, "", scratch / "test").points
        self._near = nearest_of_others(self.train.points, self._test, 512)
        self.labels = self.train.points.labels

    def relabel(self, table):
        """Takes the labels of other transcripts. Where they cannot be aligned, there are none."""
        other = self._framing.frames(table, "", self._scratch / "other")
        self.labels = np.full(len(self.train.points), -1, np.int32)
        both = (other.counts > 0) & (self.train.counts > 0)
        self.labels[both[self.train.points.row]] = other.points.labels[both[other.points.row]]

    def of_frames(self, kept):
        kept = kept & (self.labels >= 0)
        labels = first_kept(self._near, np.where(kept, self.labels, -1), K)
        if (short := labels[:, -1] < 0).any():
            points = self.train.points[kept]
            points.labels[:] = self.labels[kept]
            labels[short] = neighbour_labels(points, self._test[short], K)
        return 100 * np.mean(majority(labels) == self._test.labels)

    def of_rows(self, rows):
        kept = self.train.table["id"].is_in(rows["id"].implode()).to_numpy()
        return self.of_frames(kept[self.train.points.row])

    def of_random(self, share, seed, first="true"):
        """Several draws of whole utterances. Those that meet the condition are taken first."""
        rows = self.train.table.with_columns(seconds=self.train.seconds)
        for draw in range(RANDOM_DRAWS):
            order = rows.sample(fraction=1, shuffle=True, seed=RANDOM_DRAWS * seed + draw)
            order = pl.concat(
                order.filter(side) for side in (pl.sql_expr(first), ~pl.sql_expr(first))
            )
            seconds = pl.col("seconds")
            yield self.of_rows(order.filter(seconds.cum_sum() <= share * seconds.sum()))


def an4(corpora):
    return fairhear.read(corpora / "an4" / "train"), fairhear.read(corpora / "an4" / "test")


def frames(corpora, scratch):
    train, test = an4(corpora)
    judge, figures = Judge(train, test, scratch), measurements()
    points, size = judge.train.points, len(judge.train.points)
    for seed in SEEDS:
        values = fairhear.value(train, seed=seed, **SELECTING).frames["value"].to_numpy()
        projected, ones = Projection(points, 64, seed)(points), np.ones(size)
        orders = {
            "by priority": Coverage(projected, projected).priorities(
                np.arange(size), ones, values, ones
            ),
            "at random": np.random.default_rng(seed).random(size),
            "by value": values,
        }
        figures["all"]["accuracy, %"].append(judge.of_frames(ones > 0))
        for name, worth in orders.items():
            kept = worth >= np.quantile(worth, 0.8)
            figures[f"20%, {name}"]["accuracy, %"].append(judge.of_frames(kept))
    report("frames kept", figures, 2)


def select(corpora, scratch):
    train, test = an4(corpora)
    judge, figures = Judge(train, test, scratch), measurements()
    for seed in SEEDS:
        for name, table in (
            ("clean", train),
            ("corrupted", plant_errors(train, PLANTED, seed).drop("planted")),
        ):
            judge.relabel(table)
            values = fairhear.value(table, seed=seed, **SELECTING)
            for share in (0.2, 0.5):
                row = figures[f"{name}, {share:.0%}"]
                row["`select`"].append(
                    judge.of_rows(fairhear.select(table, values=values, keep=share).table)
                )
                row["random"].extend(judge.of_random(share, seed))
                row["all the hours"].append(judge.of_rows(table))
    report("hours kept", figures, 2)


def targeted(train, test, cohort, scratch):
    judge, figures = Judge(train, test.filter(pl.sql_expr(cohort)), scratch), measurements()
    for seed in SEEDS:
        for name, target in (("`--for`", cohort), ("untargeted", None)):
            values = fairhear.value(train, for_cohort=target, seed=seed, **SELECTING)
            for share in (0.1, 0.2, 0.5):
                kept = fairhear.select(train, values=values, keep=share).table
                figures[f"{share:.0%}"][name].append(judge.of_rows(kept))
        for share in (0.1, 0.2, 0.5):
            figures[f"{share:.0%}"]["random, cohort first"].extend(
                judge.of_random(share, seed, cohort)
            )
            figures[f"{share:.0%}"]["random"].extend(judge.of_random(share, seed))
    report(f"hours kept, for {cohort}", figures, 2)


def women(corpora, scratch):
    targeted(*an4(corpora), "gender = 'f'", scratch)


def children(corpora, scratch):
    targeted(speechocean(corpora, "train"), speechocean(corpora, "test"), "age <= 8", scratch)


def speed(corpora, scratch):
    """Seeds that nothing else uses, so that states and alignments are cached and values are not."""
    train, test = (corpora / "an4" / part for part in ("train", "test"))
    command = "value", train, "--validation", test, "--out", scratch / "out"
    fresh = "--seed", np.random.default_rng().integers(2**30), "--validation-frames", 17_000
    runs = {name: time_command(*command, *fresh) for name in ("states cached", "everything cached")}
    rows = [(name, f"{seconds:.1f}", f"{peak:.1f}") for name, (seconds, peak) in runs.items()]
    print_table(("run", "seconds", "peak GB"), rows)


def main():
    parts = {f.__name__: f for f in (frames, select, women, children, speed)}
    parser = arguments(__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *parts], help="default: all")
    options = parser.parse_args()
    print_machine("torch", "transformers", "pocketsphinx", "numpy")
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options.corpora, Path(scratch))


if __name__ == "__main__":
    main()
