"""`fairhear.compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

import polars as pl

from fairhear.api.arguments import fraction, listed, whole_number
from fairhear.api.shared_columns import options_for_each
from fairhear.cohorts.labels import groups_of
from fairhear.cohorts.rules import Rule, cohort_files, parse_cohort
from fairhear.corpus.columns import column_named
from fairhear.corpus.ledger import Ledger
from fairhear.corpus.load import Corpus, load_corpus
from fairhear.corpus.options import FilePath, Hypotheses, ReadOptions, Source
from fairhear.errors import InputError
from fairhear.mitigation.comparison import Comparison
from fairhear.mitigation.gate import DEFAULT_MARGIN, Gate
from fairhear.mitigation.pairing import coverage_notes, coverage_of, score_paired
from fairhear.runtime.results_folder import RESULT, ResultsFolder, as_json
from fairhear.scoring.normalize import Normalize, get_normalizer

_FILES = (RESULT, "report.html", "utterances.parquet")


def compare(
    corpus: Source,
    *,
    hyp: Sequence[Hypotheses] | Mapping[str, Hypotheses] | None = None,
    cohort: FilePath | Rule | Sequence[FilePath | Rule] | None = None,
    by: str | Sequence[str] | None = None,
    margin: str | float = DEFAULT_MARGIN,
    missing: str = "error",
    normalize: Normalize = "default",
    language: str = "en",
    seed: int = 0,
    device: str = "auto",
    out: FilePath | None = None,
    **reading: Unpack[ReadOptions],
) -> Comparison:
    """Each candidate against the baseline, on the same utterances, and whether it may ship.

    `hyp` is a list with the baseline first, or a dictionary from systems' names to hypotheses.
    """
    systems, seed = _named(hyp), whole_number("--seed", seed, 0)
    allowed = 0.0 if str(margin) in ("0", "0.0", "0%") else fraction("--margin", margin)
    normalizer = get_normalizer(normalize, language)
    rules = [parse_cohort(each) for each in listed(cohort)]
    loaded = _load(corpus, systems, missing, reading)
    first = next(iter(loaded.values()))
    inputs = [*(f for each in loaded.values() for f in each.files), *cohort_files(listed(cohort))]
    folder = None if out is None else ResultsFolder.claim(out, "compare", _FILES, inputs)

    everyone = pl.concat([first.table, first.left_out]).drop("hypothesis")
    members = _members(everyone, rules, listed(by), device)
    tables = {name: each.table for name, each in loaded.items()}
    paired = score_paired(everyone, tables, normalize, language)
    ledger = _unpaired(loaded) + paired.ledger
    errors = paired.errors
    named = {rule.name: member for rule, member in members}
    gate = Gate(next(iter(errors.values())), named, allowed, seed)
    baseline, *candidates = (gate.outcome(name, measure) for name, measure in errors.items())
    cohorts = tuple(coverage_of(rule, member, everyone, ledger) for rule, member in members)
    notes = [*coverage_notes(cohorts), *_notes(loaded), *paired.notes]
    if not members:
        notes.append("No cohort was given, so only the WER of all speakers together was gated.")
    result = Comparison(
        baseline,
        tuple(candidates),
        cohorts,
        paired.table,
        paired.unit,
        ledger,
        tuple(dict.fromkeys(notes)),
        settings={
            "corpus": list(first.names),
            "systems": list(systems),
            "where": reading.get("where"),
            "margin": allowed,
            "missing": missing,
            "normalize": normalizer.name,
            "language": normalizer.language,
            "seed": seed,
        },
        out=None if folder is None else str(folder.path),
    )
    if folder:
        from fairhear.report.compare_page import render

        contents = (as_json(result.to_dict()), render(result), result.table.write_parquet)
        folder.write(dict(zip(_FILES, contents, strict=True)))
    return result


def _named(hyp: object) -> dict[str, Hypotheses]:
    """By file name, with as many of their folders as it takes to tell the files apart."""
    given = list(hyp.values()) if isinstance(hyp, Mapping) else listed(hyp)
    if len(given) < 2:
        raise InputError(
            "Give --hyp twice or more: the baseline first, then each candidate. If the corpus "
            "holds one system's hypotheses, name it again as a --hyp."
        )
    if isinstance(hyp, Mapping):
        return {str(name): source for name, source in hyp.items()}
    parts = [
        Path(each).resolve().parts if isinstance(each, str | PathLike) else (_role(number),)
        for number, each in enumerate(given)
    ]
    depth = 1
    while len({path[-depth:] for path in parts}) < len(set(parts)):
        depth += 1
    names = ["/".join(path[-depth:]) for path in parts]
    return {
        f"{name} ({_role(number)})" if names.count(name) > 1 else name: source
        for number, (name, source) in enumerate(zip(names, given, strict=True))
    }


def _role(number: int) -> str:
    return f"candidate {number}" if number else "baseline"


def _load(
    corpus: Source, systems: Mapping[str, Hypotheses], missing: str, reading: ReadOptions
) -> dict[str, Corpus]:
    choices = options_for_each([(corpus, hyp) for hyp in systems.values()], reading)
    loaded = {}
    for (name, hyp), options in zip(systems.items(), choices, strict=True):
        try:
            loaded[name] = load_corpus(corpus, hyp=hyp, missing=missing, **options)
        except InputError as error:
            # Only this fault does not say which file has it.
            is_unnamed = str(error).startswith("No hypothesis")
            raise InputError(f"{name}: {error}" if is_unnamed else str(error)) from None
    kept = [pl.concat([each.table["id"], each.left_out["id"]]).sort() for each in loaded.values()]
    if not all(ids.equals(kept[0]) for ids in kept):
        raise InputError(
            "--where keeps other rows for each system, so they cannot be paired. "
            "Leave hypothesis and confidence out of the condition."
        )
    return loaded


def _members(
    table: pl.DataFrame, rules: Sequence[Rule], columns: Sequence[str], device: str
) -> list[tuple[Rule, pl.Series]]:
    # A cohort chosen by one system's output would flatter every other.
    table = table.drop("confidence", strict=False)
    labelled = [(rule, rule.label(table, device)) for rule in rules]
    for column in columns:
        labelled += groups_of(table, column_named(table, column) or column).items()
    if columns and not labelled:
        raise InputError(f"--by {columns[0]}: every value is unknown, so there is no cohort.")
    members: dict[str, tuple[Rule, pl.Series]] = {}
    for number, (rule, member) in enumerate(labelled, 1):
        # Two audits give their voice cohorts the same name.
        if rule.name in members and not member.equals(members[rule.name][1]):
            rule = replace(rule, name=f"{rule.name} (cohort {number})")
        members.setdefault(rule.name, (rule, member))
    return list(members.values())


def _unpaired(loaded: Mapping[str, Corpus]) -> Ledger:
    """Each row once, with the systems that it concerns as the detail."""
    rows = pl.concat(each.ledger.rows.with_columns(detail=pl.lit(n)) for n, each in loaded.items())
    return Ledger(
        rows.group_by("id", "reason", maintain_order=True).agg(pl.col("detail").str.join(", "))
    )


def _notes(loaded: Mapping[str, Corpus]) -> list[str]:
    """Those about the corpus once, and the others under their system's name."""
    notes = []
    for name, each in loaded.items():
        for note in each.notes:
            is_common = all(note in other.notes for other in loaded.values())
            notes.append(note if is_common else f"{name}: {note}")
    if any(each.left_out.height for each in loaded.values()):
        notes.append("An utterance that one system lacks was left out for every system.")
    return notes
