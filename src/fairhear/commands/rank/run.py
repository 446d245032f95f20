"""`fairhear.rank`."""

from dataclasses import replace

import polars as pl

from fairhear.cohorts.evidence import Evidence, Measure, reasons_by_row
from fairhear.cohorts.files import parse_cohorts, rule_files
from fairhear.cohorts.gaps.candidates import (
    Candidate,
    distinct,
    label_candidates,
    named_columns,
    seen_before,
)
from fairhear.cohorts.gate.systems import Systems
from fairhear.cohorts.searches.labels import label_columns
from fairhear.cohorts.utterances import with_corpus
from fairhear.commands.rank.options import RankOptions
from fairhear.commands.rank.result import Ranking
from fairhear.commands.rank.standings import Standings
from fairhear.errors import InputError
from fairhear.options import command
from fairhear.runtime.results_folder import RESULT, Content, ResultsFolder, as_json
from fairhear.runtime.workers import single_threaded

_FILES = (RESULT, "report.html", "utterances.parquet")


@command(RankOptions)
def rank(options: RankOptions) -> Ranking:
    """All are scored on the same utterances. Nothing is written without `out`."""
    rules, systems = parse_cohorts(options.cohort), Systems.read(options)
    if len(systems.loaded) < 2:
        raise InputError("Give --hyp for each of two systems or more. For one, use audit.")
    folder = options.out and ResultsFolder.claim(options.out, "rank", _FILES, systems.inputs)
    everyone, notes = systems.corpus()
    columns = named_columns(everyone, options.by)
    given = {rule: rule.label(everyone, options.device) for rule in rules}
    for rule, member in given.items():
        if not member.any() or member.all():
            raise InputError(
                f"No row is {'outside' if member.any() else 'in'} the cohort {rule.name}, so there "
                "is nothing to compare. Check the cohort against the corpus's values."
            )

    paired = systems.score(everyone)
    ledger, mean = systems.unpaired + paired.ledger, Measure.mean(list(paired.errors.values()))
    lengths = pl.DataFrame({"words": mean.exposure.round().astype(int)})
    together = Evidence(everyone, lengths, reasons_by_row(everyone, ledger), mean, None)
    skipped: dict[str, str] = {}
    if not columns:
        columns, skipped = label_columns(everyone, mean)
    candidates = label_candidates(everyone, columns)
    candidates += [Candidate.given(rule, member, everyone) for rule, member in given.items()]
    standings = Standings(
        paired.errors,
        paired.terms,
        together,
        distinct(candidates),
        systems.blanks,
        options.releases,
        options.seed,
    )
    with single_threaded():
        result = Ranking(
            standings.systems(),
            standings.pairs,
            standings.shared,
            standings.leaders(),
            standings.trends(),
            speakers=mean.side().speakers,
            utterances=int(mean.known.sum()),
            unit=paired.unit,
            skipped_columns=skipped,
            table=with_corpus(paired.table, everyone, given),
            ledger=ledger,
            notes=(*standings.notes(), *paired.notes, *notes, *seen_before(rules, everyone)),
            settings=systems.settings(by=columns),
        )
    if folder:
        result = replace(result, out=str(folder.path))
        folder.write(_files(result, everyone) | systems.files_to_explore(everyone))
    return result


def _files(result: Ranking, corpus: pl.DataFrame) -> dict[str, Content]:
    from fairhear.commands.rank.page import render

    contents: tuple[Content, ...] = (
        as_json(result.to_dict()),
        render(result),
        result.table.write_parquet,
    )
    rules = {cohort.file: cohort.rule for cohort in result.shared}
    return dict(zip(_FILES, contents, strict=True)) | rule_files(rules, corpus)
