"""`fairhear.compare`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.files import parse_cohorts
from fairhear.cohorts.gate.gate import Gate, Group, Limits
from fairhear.cohorts.gate.outcomes import SystemOutcome
from fairhear.cohorts.gate.systems import Systems
from fairhear.cohorts.gate.terms import with_terms
from fairhear.cohorts.verdicts import unclear_blanks
from fairhear.commands.compare.groups import named_groups, screened_groups, unmeasured
from fairhear.commands.compare.options import CompareOptions
from fairhear.commands.compare.result import Comparison
from fairhear.corpus.columns.roles import column_named
from fairhear.errors import InputError
from fairhear.notes import Note
from fairhear.options import command, listed
from fairhear.runtime.results_folder import RESULT, Content, ResultsFolder, as_json

_FILES = (RESULT, "report.html", "utterances.parquet")


@command(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """Each candidate is set against the baseline, on the same utterances."""
    rules, systems = parse_cohorts(options.cohort), Systems.read(options)
    if len(systems.loaded) < 2:
        raise InputError(
            "Give --hyp twice or more: the baseline first, then each candidate. If the corpus "
            "holds a system's hypotheses, name their column as a --hyp."
        )
    folder = options.out and ResultsFolder.claim(options.out, "compare", _FILES, systems.inputs)
    everyone, notes = systems.corpus()
    columns = [column_named(everyone, name) or name for name in listed(options.by)]
    named = named_groups(everyone, rules, columns, options.device)
    paired = systems.score(everyone)
    errors, unpaired = list(paired.errors.values()), systems.unpaired
    screened, skipped = screened_groups(everyone, errors, list(named.values()), options.seed)
    groups = [*named.values(), *screened]
    notes += [
        *_notes(groups, skipped),
        *unmeasured(groups, errors[0], everyone["id"], unpaired),
    ]
    limits = (
        None if each is None else float(each) for each in (options.max_gap_rise, options.max_wer)
    )
    gate = Gate(errors[0], groups, float(options.margin), options.seed, limits=Limits(*limits))
    outcomes = [
        with_terms(
            _judged(gate, name, own, everyone["id"], systems.blanks),
            groups,
            next(iter(paired.terms.values())),
            paired.terms[name],
        )
        for name, own in paired.errors.items()
    ]
    result = Comparison.of(
        outcomes,
        {rule: group.member for rule, group in named.items()},
        everyone,
        paired,
        unpaired=unpaired,
        notes=notes,
        settings=systems.settings(),
    )
    if folder:
        from fairhear.commands.compare.page import render

        result = replace(result, out=str(folder.path))
        contents: tuple[Content, ...] = (
            as_json(result.to_dict()),
            render(result),
            result.table.write_parquet,
        )
        folder.write(dict(zip(_FILES, contents, strict=True)) | systems.files_to_explore(everyone))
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


def _notes(groups: Sequence[Group], skipped: Mapping[str, str]) -> Iterator[Note]:
    if skipped:
        reasons = "; ".join(f"{column} {why}" for column, why in skipped.items())
        yield Note("columns-not-screened", f"Not screened, unless named with --by: {reasons}.")
    elif not groups:
        text = "There is no cohort and no label, so only all speakers together were gated."
        yield Note("no-cohorts", text)
