"""Real recognisers' errors on real speakers, a row for each utterance or turn, to simulate from."""

import polars as pl

import fairhear
from fairhear.scoring.alignment import align

EDACC = ("parakeet-tdt-0.6b-v3", "whisper-large-v3-turbo", "whisper-small")
EARNINGS = ("amazon", "google", "microsoft")


def edacc(corpora):
    """`id`, `speaker`, `accent`, `words`, and a column of errors for each system."""
    files = {name: corpora / "edacc" / f"{name}.jsonl.gz" for name in EDACC}
    scores = {name: fairhear.score(file).table for name, file in files.items()}
    rows = fairhear.read(files[EDACC[0]])["id", "speaker", "accent"]
    rows = rows.join(scores[EDACC[0]]["id", "words"], on="id")
    for name, table in scores.items():
        rows = rows.join(table.select("id", pl.col("errors").alias(name)), on="id")
    return rows.sort("id")


def earnings21(corpora):
    """The same with `recording_id`. Each call is aligned whole, and its errors go to its turns."""
    folder = corpora / "earnings21"
    calls = pl.read_csv(folder / "calls.csv", infer_schema=False)["file_id"]
    return pl.concat(_turns(folder, call) for call in calls)


def _turns(folder, call):
    def tokens(system):
        file = folder / system / f"{call}.nlp.gz"
        rows = pl.read_csv(file, separator="|", quote_char=None, infer_schema=False)
        return rows.select("speaker", token=pl.col("token").str.to_lowercase()).drop_nulls()

    said = tokens("references").with_columns(turn=pl.col("speaker").rle_id())
    said = said.with_columns(pl.col("token").str.replace_all(r"\s", "_"))
    turns = said.group_by("turn", maintain_order=True).agg(pl.first("speaker"), words=pl.len())
    for system in EARNINGS:
        texts = {"text": said, "hypothesis": tokens(system)}
        pair = pl.DataFrame({role: [" ".join(rows["token"])] for role, rows in texts.items()})
        steps = align(fairhear.score(pair, normalize="none").table).explode().struct.unnest()
        word = (steps["reference"].is_not_null().cum_sum().cast(int) - 1).clip(0)
        wrong = said["turn"].gather(word).filter(steps["edit"] != "correct")
        turns = turns.join(wrong.value_counts(name=system), on="turn", how="left").fill_null(0)
    return turns.select(
        pl.format(f"{call}-{{}}", "turn").alias("id"),
        pl.format(f"{call}-s{{}}", "speaker").alias("speaker"),
        pl.lit(call).alias("recording_id"),
        "words",
        *EARNINGS,
    ).sort("id")
