"""Start-up time, and time and memory up to 10 million rows, of `fairhear score`, as Markdown.

    python benchmarks/scoring_scale.py [--rows 1000000 10000000] [--normalize none]

Each figure is a whole run of the command in a new process: reading, WER and CER.
"""

import tempfile
from pathlib import Path

import polars as pl
import scoring_data as data
from harness import arguments, print_machine, time_command


def corpus_of(pairs, rows):
    copies = pl.concat([pairs.lazy()] * (rows // pairs.height + 1)).head(rows)
    number = pl.row_index()
    return copies.with_columns(
        id=pl.format("utt{}", number), speaker=pl.format("s{}", number // 99)
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rows", nargs="*", type=int, default=[10**6, 3 * 10**6, 10**7])
    parser.add_argument("--normalize", nargs="+", default=["none", "default"])
    options = parser.parse_args()
    print_machine("polars", "numba")
    pairs = data.real_pairs(options.corpora)

    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.parquet")
        corpus_of(pairs.reverse(), 500).sink_csv(small)
        print("| command | seconds, best of 5 |\n| --- | --- |")
        for name, command in {"--help": ["--help"], "score, 500 rows": ["score", small]}.items():
            print(
                f"| {name} | {min(time_command(*command)[0] for _ in range(5)):.2f} |", flush=True
            )

        words = data.word_counts(pairs).mean()
        print(
            f"\n| rows of {words:.0f} words | normaliser | seconds | per million rows | peak GB |"
        )
        print("| --- | --- | --- | --- | --- |")
        for rows in options.rows:
            corpus_of(pairs, rows).sink_parquet(large)
            for name in options.normalize:
                seconds, peak = time_command("score", large, "--normalize", name, "--json")
                cells = f"{rows:,} | {name} | {seconds:.1f} | {seconds / rows * 1e6:.2f}"
                print(f"| {cells} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    main()
