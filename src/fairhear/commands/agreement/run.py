"""`fairhear.agreement`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from fairhear.cohorts.files import cohort_files, parse_cohort, seen_speakers
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.searches.labels import groups_of
from fairhear.cohorts.units import Units
from fairhear.cohorts.verdicts import BETTER, WORSE
from fairhear.commands.agreement.adjudication import list_disputes, read_decisions, write_list
from fairhear.commands.agreement.cohorts import Candidate, Comparison, Group, compare_cohorts
from fairhear.commands.agreement.options import AgreementOptions
from fairhear.commands.agreement.result import ADJUDICATED, MAJORITY, OPEN, Agreement
from fairhear.commands.agreement.transcripts import Passes, load_passes
from fairhear.commands.agreement.versions import by_utterance, machine_errors, with_versions
from fairhear.corpus.columns.roles import column_named, unused_name
from fairhear.corpus.formats.writer import write_corpus
from fairhear.corpus.joins.hypotheses import NO_HYPOTHESIS, settle_missing
from fairhear.errors import InputError, counted, first_few
from fairhear.ledger import Ledger
from fairhear.options import command, listed
from fairhear.runtime.results_folder import ResultsFolder, as_json
from fairhear.scoring.normalize import get_normalizer
from fairhear.table import column_or_null, has_values, in_order

_FILES = {
    "result": "result.json",
    "transcripts": "transcripts.parquet",
    "utterances": "utterances.parquet",
}
_NEAR_CEILING = 0.85
_LENGTHS_DIFFER = 1.25


@command(AgreementOptions)
def agreement(options: AgreementOptions) -> Agreement:
    """Nothing is written without `out`."""
    normalize, language = options.normalize, options.language
    normalizer = get_normalizer(normalize, language)
    rules = [parse_cohort(one) for one in listed(options.cohort)]
    passes = load_passes(options)
    decisions = read_decisions(listed(options.adjudicated), passes.reader)
    transcripts = with_versions(passes.transcripts, normalize, language)
    rows, notes = _settle(passes, transcripts, decisions)

    about = passes.utterances.table
    compared = rows["transcribers"] > 1
    if not compared.any():
        raise InputError(
            f"No utterance in {passes.utterances.name} has two transcripts to compare. "
            "Give a row per id and transcriber, with the same id for the same audio."
        )
    ledger = passes.ledger + Ledger.of(rows["id"].filter(~compared), "fewer than two transcripts")
    if "hypothesis" in about.columns and (
        options.hyp is not None or has_values(about, "hypothesis")
    ):
        scored = _to_score(about, rows).filter(compared)
        part, skipped = settle_missing(
            passes.utterances.with_table(scored.drop("text")),
            options.missing,
            passes.blank_hypotheses,
        )
        scored = part.table.join(scored["id", "text"], on="id", maintain_order="left")
        errors, score = machine_errors(scored, transcripts, normalize, language)
        rows = rows.join(errors, on="id", how="left", maintain_order="left")
        ledger += Ledger.of(skipped["id"], NO_HYPOTHESIS) + score.ledger
        notes += [*part.notes, _references_used(scored), *score.notes]

    measured, labelled = rows.filter(compared), about.filter(compared)
    candidates = list(_candidates(labelled, rules, listed(options.by), passes, options.device))
    overall = Group.of(measured)
    comparisons = compare_cohorts(measured, Units.of(labelled), candidates, options.seed)
    notes += [*_cautions(overall, comparisons), *_overlaps(rules, labelled)]
    result = Agreement(
        overall=overall,
        cohorts=tuple(comparisons),
        table=rows,
        transcripts=_final_corpus(about, rows["text"]),
        disputes=list_disputes(transcripts, about.filter(rows["outcome"] == OPEN)),
        ledger=ledger,
        notes=tuple(dict.fromkeys([*passes.utterances.notes, *notes])),
        settings=options.settings(
            normalize=normalizer.name,
            language=normalizer.language,
            cohort=[rule.name for rule in rules],
            by=listed(options.by),
        ),
    )
    if options.out is None:
        return result
    saved = cohort_files(listed(options.cohort))
    return _write(result, Path(options.out).expanduser(), [*passes.reader.files, *saved])


def _settle(
    passes: Passes, transcripts: pl.DataFrame, decisions: pl.DataFrame
) -> tuple[pl.DataFrame, list[str]]:
    """Each utterance's agreement, its final `text`, and the `outcome` that gave it."""
    rows = passes.utterances.table["id", "speaker"]
    known = pl.concat([rows["id"], passes.excluded])
    if len(strange := decisions["id"].filter(~decisions["id"].is_in(known.implode()))):
        raise InputError(
            f"The adjudications have {counted(len(strange), 'id')} not in "
            f"{passes.utterances.name}: {first_few(strange, len(strange))}. Check that the list "
            "is for this table, and that a spreadsheet has not changed the ids."
        )
    for more in (by_utterance(transcripts), decisions):
        rows = rows.join(more, on="id", how="left", maintain_order="left")
    decided, agreed = pl.col("text").is_not_null(), pl.col("majority").is_not_null()
    notes = []
    if overruled := rows.filter(decided, agreed, pl.col("text") != pl.col("majority")).height:
        notes.append(
            f"An adjudication overrules the majority in {counted(overruled, 'utterance')}."
        )
    outcome = pl.when(decided).then(pl.lit(ADJUDICATED)).when(agreed).then(pl.lit(MAJORITY))
    return rows.with_columns(
        pl.col("transcribers").fill_null(0),
        text=pl.coalesce("text", "majority"),
        outcome=outcome.otherwise(pl.lit(OPEN)),
    ).drop("majority"), notes


def _to_score(about: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A corpus's own reference comes first, so that WER is the one that `score` gives."""
    given = column_or_null(about, "text", pl.String)
    return about.select(
        "id",
        "hypothesis",
        text=given.fill_null(rows["text"]),
        given=given.is_not_null(),
        alternatives=column_or_null(about, "alternatives", pl.Boolean) & given.is_not_null(),
    )


def _references_used(scored: pl.DataFrame) -> str:
    given, unsettled = int(scored["given"].sum()), scored["text"].null_count()
    kinds = {
        "the reference that came with them": given,
        "their majority or adjudicated transcript": scored.height - given - unsettled,
        "each of their transcripts, averaged": unsettled,
    }
    used = [f"{counted(n, 'utterance')} against {kind}" for kind, n in kinds.items() if n]
    return f"WER scores {'; '.join(used)}."


def _candidates(
    table: pl.DataFrame, rules: Sequence[Rule], by: Sequence[str], passes: Passes, device: str
) -> Iterator[Candidate]:
    for rule in rules:
        inside = rule.label(table, device)
        if not inside.any() or inside.all():
            lacking = "outside" if inside.any() else "in"
            raise InputError(
                f"No utterance with two transcripts is {lacking} the cohort {rule.name}, so there "
                "is nothing to compare. Check its values, and their case."
            )
        yield Candidate(rule.name, f"cohort {rule.name}", inside)
    for name in dict.fromkeys(by):
        column = column_named(table, name)
        if column is None and name in (*passes.varying, "transcriber"):
            raise InputError(
                f"--by {name}: it differs between the rows of an utterance, and a cohort is made "
                "of whole utterances. Give each one value, or pick transcripts with --where."
            )
        groups = groups_of(table, column or name)
        if not groups:
            raise InputError(f"--by {name}: the column has no values. Name another.")
        yield from (Candidate(rule.name, f"by {name}", rows) for rule, rows in groups.items())


def _cautions(overall: Group, comparisons: Sequence[Comparison]) -> Iterator[str]:
    if (overall.tally.pdr or 0) > _NEAR_CEILING:
        yield (
            "PDR is near its ceiling of 100%, where it says little about cohorts. "
            "Two transcripts disagree if they differ in a single word."
        )
    for comparison in comparisons:
        ours, theirs = comparison.cohort.mean_length, comparison.rest.mean_length
        change = comparison.pdr_increase.estimate
        if ours and theirs and change and comparison.pdr_increase.judged.verdict in (WORSE, BETTER):
            longer = ours / theirs if change > 0 else theirs / ours
            if longer > _LENGTHS_DIFFER:
                yield (
                    f"{comparison.name} has {ours:.1f} words an utterance, and the rest "
                    f"{theirs:.1f}. Length alone may explain the difference in PDR."
                )


def _overlaps(rules: Sequence[Rule], table: pl.DataFrame) -> Iterator[str]:
    for rule in rules:
        if shared := len(seen_speakers(rule, table)):
            yield (
                f"The cohort {rule.name} was found on {shared:,} of these speakers. "
                "If it was chosen for its errors, its gaps here are overstated."
            )


def _final_corpus(about: pl.DataFrame, text: pl.Series) -> pl.DataFrame:
    if has_values(about, "text"):
        about = about.rename({"text": unused_name("text", about)})
    return in_order(about.drop("alternatives", strict=False).with_columns(text))


def _write(result: Agreement, folder: Path, inputs: Sequence[Path]) -> Agreement:
    results = ResultsFolder.claim(folder, "agreement", _FILES.values(), inputs)
    files = {kind: folder / name for kind, name in _FILES.items()}
    notes = []
    earlier = set(folder.glob("adjudicate*.xlsx"))
    if result.disputes.height:
        files["adjudication_list"] = write_list(result.disputes, folder)
    read = {path.resolve() for path in inputs}
    if unread := sorted(p for p in earlier - set(files.values()) if p.resolve() not in read):
        notes.append(
            f"Not read, and left as it is: {first_few(unread, len(unread))}. "
            "To use its decisions, name it with --adjudicated."
        )
    names = {kind: str(file) for kind, file in files.items()}
    result = replace(result, files=names, notes=(*result.notes, *notes))
    results.write(
        {
            _FILES["result"]: as_json(result.to_dict()),
            _FILES["transcripts"]: partial(write_corpus, result.transcripts),
            _FILES["utterances"]: result.table.write_parquet,
        }
    )
    return result
