"""`fairhear.compare`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.files import cohort_files, parse_cohorts
from fairhear.cohorts.gate.gate import Gate, Group, Limits
from fairhear.cohorts.gate.outcomes import SystemOutcome
from fairhear.cohorts.gate.pairing import notes_by_system, score_paired
from fairhear.cohorts.units import with_people
from fairhear.cohorts.verdicts import unclear_blanks
from fairhear.commands.compare.groups import named_groups, screened_groups, unmeasured
from fairhear.commands.compare.options import CompareOptions
from fairhear.commands.compare.result import Comparison
from fairhear.corpus.columns.roles import column_named
from fairhear.corpus.load import Corpus
from fairhear.corpus.systems import load_systems
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.options import command, listed
from fairhear.runtime.results_folder import RESULT, ResultsFolder, as_json
from fairhear.scoring.normalize import get_normalizer
from fairhear.scoring.turns import TurnCutter

_FILES = (RESULT, "report.html", "utterances.parquet")


@command(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """Each candidate is set against the baseline, on the same utterances."""
    rules = parse_cohorts(options.cohort)
    normalizer = get_normalizer(options.normalize, options.language)
    loaded = load_systems(
        options.corpus, options, options.hyp, missing=options.missing, cut=TurnCutter(normalizer)
    )
    if len(loaded) < 2:
        raise InputError(
            "Give --hyp twice or more: the baseline first, then each candidate. If the corpus "
            "holds a system's hypotheses, name their column as a --hyp."
        )
    first = next(iter(loaded.values()))
    inputs = [file for each in loaded.values() for file in each.files]
    inputs += cohort_files(options.cohort)
    folder = ResultsFolder.claim(options.out, "compare", _FILES, inputs) if options.out else None

    everyone, notes = with_people(pl.concat([first.table, first.left_out]))
    # A cohort chosen by one system's output would flatter every other.
    everyone = everyone.drop("hypothesis", "confidence", strict=False)
    columns = [column_named(everyone, name) or name for name in listed(options.by)]
    named = named_groups(everyone, rules, columns, options.device)
    tables = {name: each.table for name, each in loaded.items()}
    paired = score_paired(everyone, tables, options.normalize, options.language)
    errors, unpaired = list(paired.errors.values()), _unpaired(loaded)
    screened, skipped = screened_groups(everyone, errors, list(named.values()), options.seed)
    groups = [*named.values(), *screened]
    notes += [
        *_notes(loaded, groups, skipped),
        *unmeasured(groups, errors[0], everyone["id"], unpaired),
    ]
    limits = (
        None if each is None else float(each) for each in (options.max_gap_rise, options.max_wer)
    )
    gate = Gate(errors[0], groups, float(options.margin), options.seed, limits=Limits(*limits))
    blanks = pl.concat(each.blanks for each in loaded.values()).group_by("id").agg(pl.all().any())
    outcomes = [_judged(gate, *system, everyone["id"], blanks) for system in paired.errors.items()]
    result = Comparison.of(
        outcomes,
        {rule: group.member for rule, group in named.items()},
        everyone,
        paired,
        unpaired=unpaired,
        notes=notes,
        settings=options.settings(corpus=first.names, systems=list(loaded), **normalizer.settings),
    )
    if folder:
        from fairhear.commands.compare.page import render

        result = replace(result, out=str(folder.path))
        contents = (as_json(result.to_dict()), render(result), result.table.write_parquet)
        folder.write(dict(zip(_FILES, contents, strict=True)))
    return result


def _judged(
    gate: Gate, name: str, errors: Measure, ids: pl.Series, blanks: pl.DataFrame
) -> SystemOutcome:
    """The outcome, checked against other readings of blanks and of runaway outputs."""
    outcome, baseline = gate.outcome(name, errors), gate.baseline
    if errors is baseline:
        return outcome
    filled = ~ids.is_in(blanks["id"].implode()).to_numpy()
    if not filled[baseline.known].all():
        other = gate.verdict_with(baseline.only(filled), errors.only(filled))
        if other != outcome.verdict:
            raise unclear_blanks(blanks, name, outcome.verdict, other)
    if baseline.runaways.any() or errors.runaways.any():
        other = gate.verdict_with(baseline.with_runaways_capped(), errors.with_runaways_capped())
        if other != outcome.verdict:
            return replace(outcome, verdict_without_runaways=other)
    return outcome


def _unpaired(loaded: Mapping[str, Corpus]) -> Ledger:
    """Each row once, with the systems that it concerns as the detail."""
    rows = pl.concat(each.ledger.rows.with_columns(detail=pl.lit(n)) for n, each in loaded.items())
    return Ledger(
        rows.group_by("id", "reason", maintain_order=True).agg(pl.col("detail").str.join(", "))
    )


def _notes(
    loaded: Mapping[str, Corpus], groups: Sequence[Group], skipped: Mapping[str, str]
) -> Iterator[Note]:
    yield from notes_by_system({name: each.notes for name, each in loaded.items()})
    if any(each.left_out.height for each in loaded.values()):
        yield Note("unpaired", "An utterance that one system lacks was left out for every system.")
    if skipped:
        reasons = "; ".join(f"{column} {why}" for column, why in skipped.items())
        yield Note("columns-not-screened", f"Not screened, unless named with --by: {reasons}.")
    elif not groups:
        text = "There is no cohort and no label, so only all speakers together were gated."
        yield Note("no-cohorts", text)
