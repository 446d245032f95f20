"""What the command found, from its result.json. Nothing here is worked out again."""

from dataclasses import dataclass
from typing import Any

from fairhear.cohorts.verdicts import TOO_FEW, WORSE
from fairhear.commands.explore.results import Record, Results, cohort_records
from fairhear.errors import counted
from fairhear.report.figures import rate
from fairhear.stats.ratio import Estimate


@dataclass(frozen=True)
class Line:
    """A cohort's two rates, and how the first differs from the second."""

    cohort: str | None
    """None for everyone."""
    size: int
    rates: tuple[float | None, float | None]
    difference: Estimate
    verdict: str


@dataclass(frozen=True)
class Table:
    title: str
    headings: tuple[str, str, str, str]
    """Of the size, the two rates and their difference."""
    lines: list[Line]
    system: str | None = None


@dataclass(frozen=True)
class Finding:
    headline: str
    tables: list[Table]


def finding_of(results: Results) -> Finding:
    record = results.record
    match results.command:
        case "audit":
            return _audit(record)
        case "rank":
            first = [each["name"] for each in record["systems"] if each["rank"] == 1]
            verb = "is shown to be the best" if len(first) == 1 else "share the first place"
            headline = (
                f"Of {counted(len(record['systems']), 'system')}, {' and '.join(first)} {verb}."
            )
            return Finding(headline, [_gaps("Cohorts, over all systems", record["shared"], "wer")])
        case "value":
            return _value(record)
        case "fix":
            verdict = "passed" if record["passed"] else "did not pass"
            return Finding(
                f"The fix for {record['cohort']} {verdict}.", _changes(record["comparison"])
            )
    verdicts = ", ".join(f"{each['name']}: {each['verdict']}" for each in record["candidates"])
    return Finding(f"Against {record['baseline']['name']}, {verdicts}.", _changes(record))


def _audit(record: Record) -> Finding:
    table = _gaps("Cohorts", record["cohorts"], record["basis"])
    headline = "No cohort is shown to be worse served, which is no proof of equality."
    if all(line.verdict == TOO_FEW for line in table.lines):
        headline = "No cohort could be judged."
    if worst := next((line for line in table.lines if line.verdict == WORSE), None):
        ours, theirs = map(rate, worst.rates)
        measure = table.headings[1] if record["basis"] == "wer" else "confidence"
        headline = f"{worst.cohort} has a {measure} of {ours}, against {theirs} for everyone else."
    return Finding(headline, [table])


def _gaps(title: str, cohorts: list[Record], measure: str) -> Table:
    gap, name = ("gap", "WER") if measure == "wer" else ("confidence_gap", "Confidence")
    lines = [
        Line(
            each["name"],
            each["speakers"],
            (each[measure], each["rest"][measure]),
            _estimate(each, gap),
            each["verdict"],
        )
        for each in cohorts
    ]
    return Table(title, ("Speakers", name, "Everyone else", "Gap"), lines)


def _changes(comparison: Record) -> list[Table]:
    tables, baseline = [], comparison["baseline"]
    before = _sides(baseline)
    for system in comparison["candidates"]:
        lines = [
            Line(
                cohort,
                side["speakers"],
                (side["wer"], before[cohort]["wer"]),
                _estimate(side, "werr").negated(),
                side["verdict"],
            )
            for cohort, side in _sides(system).items()
        ]
        new, old = system["name"], baseline["name"]
        tables.append(Table(f"{new} against {old}", ("Speakers", new, old, "Errors"), lines, new))
    return tables


def _sides(system: Record) -> dict[str | None, Record]:
    cohorts = (*system["cohorts"], *system.get("screened", ()))
    return {None: system["overall"], **{each["name"]: each["bottom"] for each in cohorts}}


def _value(record: Record) -> Finding:
    lines = [
        Line(each["name"], each["utterances"], (each["rate"], each["rest_rate"]), Estimate(), "")
        for each in cohort_records("value", record)
    ]
    table = Table("Whom the suspects fall on", ("Utterances", "Listed", "Everyone else", ""), lines)
    return Finding(
        f"These {counted(record['listed'], 'transcript')} are the first to check.", [table]
    )


def _estimate(record: Record, key: str) -> Estimate:
    interval: Any = record.get(f"{key}_interval")
    return Estimate(record[key], interval and tuple(interval))
