"""`fairhear.agreement`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.cohorts.files import cohort_files, parse_cohorts
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.searches.labels import groups_of
from fairhear.cohorts.units import Units
from fairhear.cohorts.verdicts import BETTER, WORSE, unclear_blanks
from fairhear.commands.agreement.adjudication import list_disputes, read_decisions, write_lists
from fairhear.commands.agreement.cohorts import CohortAgreement, NamedCohort, compare_cohorts
from fairhear.commands.agreement.notes import cautions, overlaps
from fairhear.commands.agreement.options import AgreementOptions
from fairhear.commands.agreement.pairs import (
    by_pair,
    by_transcriber,
    compare_pairs,
    mean_differences,
)
from fairhear.commands.agreement.result import (
    ADJUDICATED,
    LISTS,
    MAJORITY,
    MOST_PAIRS,
    OPEN,
    Agreement,
)
from fairhear.commands.agreement.transcripts import Transcribed, load_transcripts
from fairhear.commands.agreement.versions import by_utterance, with_versions
from fairhear.commands.agreement.wer import with_errors
from fairhear.corpus.columns.roles import column_named, unused_name
from fairhear.corpus.formats.writer import write_corpus
from fairhear.errors import InputError, counted, first_few
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.options import command, listed
from fairhear.runtime.results_folder import RESULT, ResultsFolder, as_json
from fairhear.table import has_values, in_order

_FILES = {
    "result": RESULT,
    "transcripts": "transcripts.parquet",
    "utterances": "utterances.parquet",
    "pairs": "pairs.parquet",
    "report": "report.html",
}


@command(AgreementOptions)
def agreement(options: AgreementOptions) -> Agreement:
    """Nothing is written without `out`."""
    rules = parse_cohorts(options.cohort)
    loaded = load_transcripts(options)
    decisions = read_decisions(listed(options.adjudicated), loaded.reader)
    loaded = replace(loaded, transcripts=with_versions(loaded.transcripts, loaded.normalizer))
    pairs = compare_pairs(loaded.transcripts, loaded.normalizer)
    rows, notes = _settle(loaded, pairs, decisions)
    about, compared = loaded.utterances.table, rows["transcribers"] > 1
    if not compared.any():
        raise InputError(
            f"No utterance in {loaded.utterances.name} has two transcripts to compare. "
            "Give a row per id and transcriber, with the same id for the same audio."
        )
    alone = Ledger.of(rows["id"].filter(~compared), "fewer than two transcripts")
    rows, unscored, scoring_notes = with_errors(rows, loaded, options)

    labelled = about.filter(compared)
    cohorts, units = list(_cohorts(labelled, rules, loaded, options)), Units.of(labelled)
    overall, comparisons = compare_cohorts(rows.filter(compared), units, cohorts, options.seed)
    blank_transcripts = loaded.transcripts.filter("blank").select("id", text=True, hypothesis=False)
    blanks = pl.concat([loaded.blanks, blank_transcripts])
    if cohorts and blanks.height and not options.blank:
        filled = _without_blanks(loaded, decisions, options).filter(compared)
        _require_same_verdicts(
            comparisons, compare_cohorts(filled, units, cohorts, options.seed)[1], blanks
        )
    notes += [*scoring_notes, *cautions(overall, comparisons), *overlaps(rules, labelled)]
    result = Agreement(
        overall=overall,
        cohorts=tuple(
            replace(each, pairs=_pairs_on(labelled["id"].filter(cohort.inside), pairs))
            for each, cohort in zip(comparisons, cohorts, strict=True)
        ),
        pairs=by_pair(pairs),
        transcribers=by_transcriber(pairs),
        table=rows,
        transcripts=_final_corpus(about, rows["text"]),
        disputes=list_disputes(loaded.transcripts, about.filter(rows["outcome"] == OPEN)),
        ledger=loaded.ledger + alone + unscored,
        notes=tuple(dict.fromkeys([*loaded.utterances.notes, *notes])),
        settings=options.settings(
            **loaded.normalizer.settings,
            cohort=[rule.name for rule in rules],
            by=listed(options.by),
        ),
    )
    if options.out is None:
        return result
    inputs = [*loaded.reader.files, *cohort_files(options.cohort)]
    return _write(result, Path(options.out).expanduser(), inputs, [each.rule for each in cohorts])


def _settle(
    loaded: Transcribed, pairs: pl.DataFrame, decisions: pl.DataFrame
) -> tuple[pl.DataFrame, list[Note]]:
    """Each utterance's agreement, its final `text`, and the `outcome` that gave it."""
    rows = loaded.utterances.table["id", "speaker"]
    known = pl.concat([rows["id"], loaded.excluded])
    if len(strange := decisions["id"].filter(~decisions["id"].is_in(known.implode()))):
        raise InputError(
            f"The adjudications have {counted(len(strange), 'id')} not in "
            f"{loaded.utterances.name}: {first_few(strange)}. Check that the list "
            "is for this table, and that a spreadsheet has not changed the ids."
        )
    for more in (by_utterance(loaded.transcripts), mean_differences(pairs), decisions):
        rows = rows.join(more, on="id", how="left", maintain_order="left")
    decided, agreed = pl.col("text").is_not_null(), pl.col("majority").is_not_null()
    notes: list[Note] = []
    if overruled := rows.filter(decided, agreed, pl.col("text") != pl.col("majority")).height:
        text = f"An adjudication overrules the majority in {counted(overruled, 'utterance')}."
        notes.append(Note("majority-overruled", text))
    outcome = pl.when(decided).then(pl.lit(ADJUDICATED)).when(agreed).then(pl.lit(MAJORITY))
    return rows.with_columns(
        pl.col("transcribers").fill_null(0),
        text=pl.coalesce("text", "majority"),
        outcome=outcome.otherwise(pl.lit(OPEN)),
    ).drop("majority"), notes


def _without_blanks(
    loaded: Transcribed, decisions: pl.DataFrame, options: AgreementOptions
) -> pl.DataFrame:
    """Each utterance's agreement and errors, if blank cells were never filled in."""
    filled = with_versions(loaded.transcripts.filter(~pl.col("blank")), loaded.normalizer)
    loaded, pairs = replace(loaded, transcripts=filled), compare_pairs(filled, loaded.normalizer)
    rows = with_errors(_settle(loaded, pairs, decisions)[0], loaded, options)[0]
    is_filled = ~pl.col("id").is_in(loaded.blanks["id"].implode())
    return rows.with_columns(pl.when(is_filled).then(pl.col("^(errors|words)$")))


def _require_same_verdicts(
    as_silence: Sequence[CohortAgreement],
    as_missing: Sequence[CohortAgreement],
    blanks: pl.DataFrame,
) -> None:
    for ours, theirs in zip(as_silence, as_missing, strict=True):
        for one, other in zip(ours.verdicts, theirs.verdicts, strict=False):
            if one != other and {one, other} & {WORSE, BETTER}:
                raise unclear_blanks(blanks, ours.name, one, other)


def _cohorts(
    table: pl.DataFrame, rules: Sequence[Rule], loaded: Transcribed, options: AgreementOptions
) -> Iterator[NamedCohort]:
    for rule in rules:
        inside = rule.label(table, options.device)
        if not inside.any() or inside.all():
            lacking = "outside" if inside.any() else "in"
            raise InputError(
                f"No utterance with two transcripts is {lacking} the cohort {rule.name}, so there "
                "is nothing to compare. Check its values, and their case."
            )
        yield NamedCohort(rule, f"cohort {rule.name}", inside)
    for name in dict.fromkeys(listed(options.by)):
        column = column_named(table, name)
        if column is None and name in (*loaded.varying, "transcriber"):
            raise InputError(
                f"--by {name}: it differs between the rows of an utterance, and a cohort is made "
                "of whole utterances. Give each one value, or pick transcripts with --where."
            )
        groups = groups_of(table, column or name)
        if not groups:
            raise InputError(f"--by {name}: the column has no values. Name another.")
        yield from (NamedCohort(rule, f"by {name}", rows) for rule, rows in groups.items())


def _pairs_on(ids: pl.Series, pairs: pl.DataFrame) -> tuple[dict[str, Any], ...]:
    return tuple(
        by_pair(pairs.filter(pl.col("id").is_in(ids.implode()))).head(MOST_PAIRS).to_dicts()
    )


def _final_corpus(about: pl.DataFrame, text: pl.Series) -> pl.DataFrame:
    if has_values(about, "text"):
        about = about.rename({"text": unused_name("text", about)})
    return in_order(about.drop("alternatives", strict=False).with_columns(text))


def _write(
    result: Agreement, folder: Path, inputs: Sequence[Path], rules: Sequence[Rule]
) -> Agreement:
    from fairhear.commands.agreement.page import render

    results = ResultsFolder.claim(folder, "agreement", _FILES.values(), inputs)
    files = {kind: folder / name for kind, name in _FILES.items()}
    earlier = {*folder.glob("adjudicate*.xlsx"), *folder.glob("adjudicate*.json")}
    files |= zip(LISTS, write_lists(result.disputes, folder), strict=False)
    read = {path.resolve() for path in inputs}
    if unread := sorted(p for p in earlier - set(files.values()) if p.resolve() not in read):
        text = (
            f"Not read, and left as it is: {first_few(unread)}. "
            "To use its decisions, name it with --adjudicated."
        )
        note = Note("list-not-read", text, "An earlier adjudication list was not read.")
        result = replace(result, notes=(*result.notes, note))
    result = replace(result, files={kind: str(file) for kind, file in files.items()})
    results.write(
        {
            _FILES["result"]: as_json(result.to_dict()),
            _FILES["transcripts"]: partial(write_corpus, result.transcripts),
            _FILES["utterances"]: result.table.write_parquet,
            _FILES["pairs"]: result.pairs.write_parquet,
            _FILES["report"]: render(result, rules),
        }
    )
    return result
