"""A program written for the release. `freeze.py` runs it there, and the tests run it here.

Its paths are those of the folder in stored.zip.
"""

import json
from pathlib import Path

import polars as pl

import fairhear

YOUNG = "age <= 8"
# The run whose checkpoint is stored. Left to itself, precision would follow the processor.
TUNING = {
    "model": "base",
    "cohort": YOUNG,
    "dro": True,
    "updates": 8,
    "batch_seconds": 6,
    "learning_rate": 0.01,
    "precision": "float32",
}
SYSTEMS = ["old.jsonl", "new.jsonl"]
CALLS = {
    "agreement": lambda out: fairhear.agreement("passes.csv", by="accent", out=out),
    "audit": lambda out: fairhear.audit(
        "calls.parquet", cohort=YOUNG, census="census.csv", out=out
    ),
    "cache": lambda out: fairhear.cache(),
    "classify": lambda out: fairhear.classify("calls.parquet", cohort=YOUNG, out=f"{out}.json"),
    "compare": lambda out: fairhear.compare("calls.parquet", hyp=SYSTEMS, cohort=YOUNG, out=out),
    "convert": lambda out: fairhear.convert("tones.csv", out=f"{out}.jsonl"),
    "label": lambda out: fairhear.label("calls.parquet", cohort=YOUNG),
    "rebalance": lambda out: fairhear.rebalance("tones.csv", cohort=YOUNG, share="50%"),
    "score": lambda out: fairhear.score("calls.parquet", alignments=True, confusions=3, out=out),
    "select": lambda out: fairhear.select("frames.csv", values="values", keep="50%", by="accent"),
    "study": lambda out: fairhear.study("study.toml", out=out),
    "train": lambda out: fairhear.train("tones.csv", out=out, **TUNING),
    "transcribe": lambda out: fairhear.transcribe("tones.csv", model="tuned"),
    "value": lambda out: fairhear.value(
        "tones.csv", model="base", labels="tokens", for_cohort=YOUNG, figures=False, out=out
    ),
}


def names_in(command):
    """The keys of a command's result, such as cohorts.rest.wer, and the columns of its tables."""
    out = Path(f"new-{command}")
    keys = set(_keys(json.loads(json.dumps(CALLS[command](out).to_dict()))))
    for table in out.glob("*.parquet"):
        keys |= {f"{table.name}: {column}" for column in pl.read_parquet_schema(table)}
    return keys | {f"file: {path.name}" for path in out.glob("[!.]*")}


def _keys(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from _keys(item, f"{prefix}{key}.")


def labels(cohort_file):
    """Of speakers that the cohort was not found on, or by their sound if it needs a model."""
    corpus = "tones.csv" if "model" in cohort_file else "strangers.parquet"
    members = fairhear.label(corpus, cohort=cohort_file).table["in_cohort"]
    return "".join({True: "1", False: "0", None: "-"}[member] for member in members)


def held_out():
    """A saved cohort is measured only on the speakers that it was not found on."""
    corpora, file = ["calls.parquet", "strangers.parquet"], "audit/cohorts/voices-hardest-10.json"
    cohorts = fairhear.audit(corpora, cohort=file, voices=False).to_dict()["cohorts"]
    (given,) = (cohort for cohort in cohorts if cohort["source"] == "given")
    return [given["held_out"], given["speakers"], given["rest"]["speakers"]]


def selected():
    return CALLS["select"](None).table["id"].to_list()


def transcripts(model):
    return fairhear.transcribe("tones.csv", model=model, cohort=YOUNG).table["hypothesis"].to_list()


def training_data(study):
    """Each arm's updates and hours, which follow from the study file and not from the weights."""
    return {
        arm["name"]: [run[key] for run in arm["runs"] for key in ("updates", "hours", "share")]
        for arm in study.to_dict()["arms"]
    }
