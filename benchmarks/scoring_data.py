"""Real references and hypotheses for the scoring benchmarks, repeated to any size."""

import zlib

import polars as pl


def real_pairs(corpora):
    """CrowdSpeech's crowd transcripts and three recognisers on EdAcc: 1.2 million words."""
    parts = []
    for split in ("dev-clean", "dev-other"):
        stem = corpora / "crowdspeech" / split
        crowd = pl.read_csv(f"{stem}-crowd.tsv.gz", separator="\t", infer_schema=False)
        crowd = crowd.select(clip="INPUT:audio", hypothesis="OUTPUT:transcription")
        truth = pl.read_csv(f"{stem}-gt.txt.gz", separator="\t", has_header=False, quote_char=None)
        truth.columns = ["clip", "text"]
        parts.append(crowd.join(truth, on="clip", maintain_order="left").drop("clip"))
    for path in sorted((corpora / "edacc").glob("*.jsonl.gz")):
        rows = pl.read_ndjson(path, schema={"ref_raw": pl.String, "hyp_raw": pl.String})
        parts.append(rows.select(hypothesis="hyp_raw", text="ref_raw"))
    return pl.concat(parts).drop_nulls().select("text", "hypothesis")


def cleaned(pairs):
    """Lower case without punctuation, so that scoring with no normaliser has a usual WER."""
    text = pl.col("text", "hypothesis").str.to_lowercase().str.replace_all(r"<\S+>", " ")
    pairs = pairs.select(text.str.extract_all(r"[\w']+").list.join(" "))
    return pairs.filter(pl.col("text") != "")


def word_counts(pairs):
    return pairs["text"].str.count_matches(r"\S+").cast(pl.Int64)


def repeated(pairs, words):
    pairs = pl.concat([pairs] * (words // word_counts(pairs).sum() + 1), rechunk=True)
    return pairs.filter(word_counts(pairs).cum_sum() <= words)


def each_its_own(pairs):
    """Each row's first word gets its number, so that nothing is gained by remembering rows."""
    return pairs.select(
        pl.format("{}{}", pl.row_index(), name).alias(name) for name in pairs.columns
    )


def one_word_rows(pairs):
    return pairs.select(pl.all().str.split(" ").list.first())


def hour_long_rows(pairs):
    hour = (word_counts(pairs).cum_sum() - 1) // 10_000
    joined = pairs.group_by(hour.alias("hour"), maintain_order=True).agg(pl.all().str.join(" "))
    return joined.drop("hour")


def as_chinese(pairs):
    """Each word becomes one Han character: Chinese in script, with the errors of the English."""
    words = pl.concat(pairs.get_columns()).str.split(" ").explode().unique().drop_nulls()
    han = {word: chr(0x4E00 + zlib.crc32(word.encode()) % 5000) for word in words if word}
    return pairs.select(pl.all().str.split(" ").list.eval(pl.element().replace(han)).list.join(""))
