"""Cohort files: plain, versioned JSON. Reading one runs nothing."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import partial
from itertools import count
from os import PathLike
from os.path import expanduser, isfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairhear.cohorts.embeddings import Embedder
from fairhear.cohorts.rules import (
    ClassifierRule,
    Condition,
    LabelRule,
    Rule,
    SqlRule,
    VoiceRule,
    ZipRule,
)
from fairhear.errors import InputError
from fairhear.options import listed
from fairhear.runtime.results_folder import Content
from fairhear.table import column_or_null

FORMAT, FORMAT_VERSION = "fairhear cohort", 3
# A rule is written in the first version that reads it rightly, so that older programs can too.
_KINDS = {
    SqlRule: ("sql", 1),
    LabelRule: ("label", 1),
    ZipRule: ("zip", 1),
    VoiceRule: ("voices", 1),
    ClassifierRule: ("classifier", 2),
}
# Version 3 added cells that list several labels, and `&`, `|` and ranges in conditions.
_BEYOND_SQL = re.compile(r"[&|]|\d\s*[<>]")
_SIGNS_IN_WORDS = {"<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt ", "&": " and "}


def hash_speakers(table: pl.DataFrame) -> pl.DataFrame:
    """A `hash` for each `speaker`. A row without one is known by its id and its reference."""
    text = column_or_null(table, "text", pl.String).fill_null("")
    is_row = pl.col("speaker") == pl.col("id")
    # Ids alone would not do: rows numbered from 1 have the same ones in every corpus.
    key = pl.when(is_row).then(pl.format("{}\n{}", "id", text)).otherwise("speaker")
    keys = table.select("speaker", key=key).unique()
    hashes = [hashlib.sha256(f"fairhear:{key}".encode()).hexdigest()[:16] for key in keys["key"]]
    return keys.select("speaker", hash=pl.Series(hashes, dtype=pl.String))


def seen_speakers(rule: Rule, table: pl.DataFrame) -> pl.Series:
    """The speakers of a table that a saved rule was found on."""
    hashed = hash_speakers(table if rule.found_on else table.clear())
    return hashed.filter(pl.col("hash").is_in(list(rule.found_on)))["speaker"].unique()


def file_names(names: Iterable[str]) -> list[str]:
    """A safe path for each cohort, such as cohorts/age-le-8.json. No two are alike."""
    paths: dict[str, None] = {}
    for name in names:
        for sign, word in _SIGNS_IN_WORDS.items():
            name = name.replace(sign, word)
        stem = re.sub(r"\W+", "-", name.lower())[:55].strip("-") or "cohort"
        numbered = (f"cohorts/{stem}{f'-{n}' * (n > 1)}.json" for n in count(1))
        paths[next(path for path in numbered if path not in paths)] = None
    return list(paths)


def dump_rule(rule: Rule, found_on: list[str]) -> str:
    kind, version = _KINDS[type(rule)]
    body: dict[str, Any] = asdict(rule) | {"found_on": found_on}
    if isinstance(rule, VoiceRule | ClassifierRule):
        body["embedder"] = rule.embedder.to_dict()
    for condition in body.get("conditions", ()):
        if condition["listed"]:
            version = 3
        else:
            del condition["listed"]
    if isinstance(rule, SqlRule) and _BEYOND_SQL.search(rule.name):
        version = 3
    head = {"format": FORMAT, "format_version": version, "kind": kind}
    return json.dumps(head | body, default=np.ndarray.tolist, allow_nan=False) + "\n"


def rule_files(rules: Mapping[str, Rule], table: pl.DataFrame) -> dict[str, Content]:
    """To save each rule under its file name, with the speakers that it has now been seen on."""
    seen = hash_speakers(table)["hash"].to_list()

    def save(rule: Rule, path: Path) -> None:
        # Sorted by hash, so that the order tells nothing of the ids.
        path.write_text(dump_rule(rule, sorted(rule.found_on.union(seen))), encoding="utf-8")

    return {file: partial(save, rule) for file, rule in rules.items()}


def load_rule(path: Path) -> Rule:
    if not path.is_file():
        raise InputError(f"There is no cohort file {path}. An audit saves them under cohorts/.")
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] == FORMAT and saved["format_version"] <= FORMAT_VERSION:
            return _rule_from(saved)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not a whole cohort file ({type(error).__name__}: {error}). "
            "Use one that an audit saved under cohorts/."
        ) from None
    raise InputError(f"{path} is not a cohort file that this version reads. Upgrade fairhear.")


def _rule_from(saved: dict[str, Any]) -> Rule:
    kind, name, found_on = saved["kind"], str(saved["name"]), frozenset(saved["found_on"])
    if kind == "sql":
        return SqlRule(name, found_on=found_on)
    if kind == "label" and saved["conditions"]:
        conditions = tuple(Condition(**condition) for condition in saved["conditions"])
        return LabelRule(name, conditions, found_on=found_on)
    if kind == "zip":
        sides = tuple(saved["bottom"]), tuple(saved["top"])
        return ZipRule(name, saved["column"], *sides, found_on=found_on)
    if kind == "classifier":
        return _classifier_from(saved, name, found_on)
    if kind != "voices":
        raise ValueError(f"no rule of the kind {kind!r}")
    weights, offsets = np.array(saved["weights"], float), np.array(saved["offsets"], float)
    bottom = np.array(saved["bottom"], bool)
    if weights.ndim != 2 or not offsets.shape == bottom.shape == weights.shape[:1]:
        raise ValueError("weights, offsets and bottom differ in length")
    return VoiceRule(
        name, Embedder(**saved["embedder"]), weights, offsets, bottom, found_on=found_on
    )


def _classifier_from(saved: dict[str, Any], name: str, found_on: frozenset[str]) -> Rule:
    weights = np.array(saved["weights"], float)
    offset, threshold = float(saved["offset"]), float(saved["threshold"])
    if weights.ndim != 1 or not np.isfinite(weights.sum() + offset):
        raise ValueError("the weights are not one row of numbers")
    if not 0 < threshold < 1 or saved["per"] not in ("speaker", "utterance"):
        raise ValueError("threshold or per is out of range")
    embedder = Embedder(**saved["embedder"])
    return ClassifierRule(
        name, embedder, weights, offset, threshold, saved["per"], found_on=found_on
    )


def parse_cohort(cohort: str | PathLike[str] | Rule) -> Rule:
    """A rule from a condition, or from a file that `audit` or `classify` saved."""
    if isinstance(cohort, Rule):
        return cohort
    files = cohort_files(cohort)
    return load_rule(files[0]) if files else SqlRule(str(cohort))


def parse_cohorts(option: object) -> list[Rule]:
    """From an option that may hold none, one or several."""
    return [parse_cohort(cohort) for cohort in listed(option)]


def cohort_files(option: object) -> list[Path]:
    """Those of an option's cohorts that are given as files."""
    return [
        Path(cohort).expanduser()
        for cohort in listed(option)
        if isinstance(cohort, PathLike) or (isinstance(cohort, str) and _is_file_name(cohort))
    ]


def _is_file_name(cohort: str) -> bool:
    """`source=train.json` is the name of a group, unless there is such a file."""
    return cohort.lower().endswith(".json") and ("=" not in cohort or isfile(expanduser(cohort)))  # noqa: PTH111, PTH113
