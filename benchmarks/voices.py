"""The held-out gap of each voice method on speechocean762/sample, over ten seeds.

The methods' settings were chosen on the `train` speakers alone.
"""

import numpy as np
import polars as pl
from harness import arguments, print_machine, print_table

import fairhear
from fairhear.models.source import DEFAULT_ENCODER


def summary(table, **options):
    audits = [fairhear.audit(table.drop("age", "gender"), seed=s, **options) for s in range(10)]
    cells = []
    for methods in zip(*(audit.methods for audit in audits), strict=True):
        gaps, share = [100 * m.gap for m in methods], np.mean([m.share for m in methods])
        cells.append(f"{np.mean(gaps):.0f} ± {np.std(gaps):.0f}% ({share:.0%})")
    return [f"{audits[0].methods[0].gap:.0%}", *cells]


def main():
    folder = arguments(__doc__).parse_args().corpora / "speechocean762"
    print_machine("torch", "scikit-learn")
    is_train = pl.col("speaker").is_in(fairhear.read(folder / "train")["speaker"].implode())
    sources = {
        "audio": (fairhear.read(folder / "sample"), {"model": DEFAULT_ENCODER}),
        "sample.parquet": (fairhear.read(folder / "sample.parquet"), {}),
    }
    header = ("from", "speakers", "ridge, seed 0", "ridge", "K-means", "K-means, same speakers")
    rows = (
        (source, part, *summary(table.filter(kept), **options))
        for source, (table, options) in sources.items()
        for part, kept in (("train", is_train), ("test", ~is_train), ("all", pl.lit(True)))
    )
    print_table(header, rows)


if __name__ == "__main__":
    main()
