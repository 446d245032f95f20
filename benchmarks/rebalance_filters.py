"""What rebalance's filters leave out of real speech and of real recognisers' output."""

import polars as pl
from harness import arguments, print_machine, print_table

import fairhear
from fairhear.training.teacher_labels import LOOP, silent_rows, unfit_labels

SYSTEMS = ("parakeet-tdt-0.6b-v3", "whisper-large-v3-turbo", "whisper-small")


def loop_row(name, scored):
    """A runaway has 20 or more words beyond its reference's."""
    unlimited = pl.repeat(float("inf"), scored.height, eager=True)
    looping = unfit_labels(scored["id", "hypothesis"], unlimited, 0, "en").rows.filter(reason=LOOP)
    rows = scored.with_columns(loops=pl.col("id").is_in(looping["id"].implode()))
    is_runaway = pl.col("insertions") - pl.col("deletions") >= 20
    runaways, others, kept = (
        rows.filter(is_runaway),
        rows.filter(~is_runaway),
        rows.filter(~pl.col("loops")),
    )
    before, after = (f"{t['errors'].sum() / t['words'].sum():.1%}" for t in (rows, kept))
    caught = f"{runaways['loops'].sum():,} of {runaways.height:,}"
    return name, caught, f"{others['loops'].mean():.1%}", before, after


def main():
    corpora = arguments(__doc__).parse_args().corpora
    print_machine("numpy")
    tables = {n: fairhear.score(corpora / "edacc" / f"{n}.jsonl.gz").table for n in SYSTEMS}
    header = ("EdAcc", "runaways caught", "others left out", "WER of all", "of those kept")
    print_table(header, (loop_row(name, table) for name, table in tables.items()))
    rows = []
    for name in ("an4/train", "speechocean762/sample"):
        table = fairhear.read(corpora / name)
        rows.append((name, f"{table.height:,}", len(silent_rows(table))))
    print_table(("real speech", "clips", "called silent"), rows)


if __name__ == "__main__":
    main()
