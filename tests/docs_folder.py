"""The working folder that the manual's examples assume, made from the synthetic corpus."""

import numpy as np
import polars as pl
from support import SYNTHETIC, WAV2VEC2
from tiny_models import save_model

import fairhear

# Speakers, and utterances of each. A search by voice needs 30 speakers.
SPLITS = {"test": (32, 2), "train": (12, 4), "dev": (5, 4), "pool": (6, 4)}
# A folder goes before the hub, so these names mean a small untrained model.
MODELS = (
    WAV2VEC2,
    *(f"openai/whisper-{size}" for size in ("tiny", "base", "small")),
    "nvidia/parakeet-tdt-0.6b-v3",
    "my-ctc-model",
)


def prepare(folder):
    splits = _splits()
    for name, table in splits.items():
        table = table.drop("text") if name == "pool" else table
        fairhear.convert(table, to="kaldi", out=folder / "data" / name)
    # The tutorial audits its training speakers, so they must be the many.
    for name, split in {"train": "test", "test": "train"}.items():
        fairhear.convert(splits[split], to="kaldi", out=folder / "speechocean762" / name)
    test = splits["test"]
    base, new = (_heard(test, rate, seed) for seed, rate in enumerate((0.5, 0.2)))
    base.select("id", "hypothesis").write_ndjson(folder / "base.jsonl")
    new.select("id", "hypothesis").write_ndjson(folder / "new.jsonl")

    results = base.drop("audio")
    results.write_csv(folder / "results.csv")
    fairhear.convert(
        results.rename({"text": "Gold", "hypothesis": "Vendor"}), out=folder / "vendor.xlsx"
    )
    is_irish = pl.col("accent") == "Irish"
    places = {"zip": ("02139", "10001"), "region": ("north", "south")}
    places = {
        name: pl.when(is_irish).then(pl.lit(one)).otherwise(pl.lit(other))
        for name, (one, other) in places.items()
    }
    results.with_columns(zip=places["zip"]).write_parquet(folder / "calls.parquet")
    (folder / "census.csv").write_text("zip,urban,rural\n02139,90,10\n10001,15,85\n")
    test.select("speaker", region=places["region"]).unique().write_csv(folder / "speakers.csv")
    passes = (
        _heard(test, 0.1, seed).with_columns(text="hypothesis", transcriber=pl.lit(f"t{seed}"))
        for seed in range(3)
    )
    pl.concat(passes).drop("hypothesis", "audio").write_csv(folder / "passes.csv")

    model = save_model(folder / ".model", "Wav2Vec2ForCTC", num_hidden_layers=12)
    for name in MODELS:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).symlink_to(model)


def _splits():
    number = pl.col("speaker").rank("dense").cast(pl.Int64) - 1
    table = fairhear.read(SYNTHETIC / "synthetic.csv").with_columns(
        age=pl.when(number % 4 == 0).then(6 + number % 3).otherwise(20 + number),
        gender=pl.when(number % 5 < 2).then(pl.lit("f")).otherwise(pl.lit("m")),
        accent=pl.when(number % 3 == 0).then(pl.lit("Irish")).otherwise(pl.lit("US")),
    )
    splits, first = {}, 0
    for name, (speakers, each) in SPLITS.items():
        theirs = table.drop("style").filter(number.is_between(first, first + speakers - 1))
        splits[name] = theirs.filter(pl.int_range(pl.len()).over("speaker") < each)
        first += speakers
    return splits


def _heard(table, rate, seed):
    """Children's words are misheard at this rate, and others' at a tenth."""
    random = np.random.default_rng(seed)
    hypotheses = [
        " ".join("oh" if random.random() < (rate if age <= 8 else 0.1) else w for w in text.split())
        for text, age in table.select("text", "age").rows()
    ]
    return table.with_columns(hypothesis=pl.Series(hypotheses))
