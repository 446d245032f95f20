"""The files that an audit writes."""

from functools import partial

import polars as pl

from fairhear.cohorts.evidence import Evidence
from fairhear.cohorts.files import rule_files
from fairhear.cohorts.gaps.cohort import Cohort
from fairhear.cohorts.rules import LabelRule
from fairhear.commands.audit.result import TO_TRANSCRIBE, Audit
from fairhear.corpus.columns.roles import unused_name
from fairhear.corpus.formats.writer import write_corpus
from fairhear.runtime.results_folder import RESULT, Content, as_json
from fairhear.table import CLIP_COLUMNS, columns_among

FIXED_FILES = (RESULT, "report.html", "utterances.parquet", "speakers.parquet")


def audit_files(
    result: Audit, evidence: Evidence, speakers: pl.Series, *, examples: bool
) -> dict[str, Content]:
    """`speakers` are the rows' as the corpus names them."""
    from fairhear.commands.audit.examples import examples_of
    from fairhear.commands.audit.page import render

    described = [cohort for cohort in result.cohorts if cohort.description]
    seed = result.settings["seed"]
    shown = {c.name: examples_of(evidence, c.member, seed) for c in described} if examples else None
    memberships = {
        cohort.name: cohort.member
        for cohort in result.cohorts
        if cohort.description or cohort.held_out or not isinstance(cohort.rule, LabelRule)
    }
    # A search may find a label's group again. Its name is for all of the group.
    whole = (cohort for cohort in result.cohorts if not cohort.held_out)
    memberships |= {cohort.name: cohort.member for cohort in whole if cohort.name in memberships}
    table = result.table.with_columns(**memberships)
    if not speakers.equals(table["speaker"]):
        table = table.with_columns(speakers.alias(unused_name("speaker", table, "input")))
    contents: tuple[Content, ...] = (
        as_json(result.to_dict()),
        render(result, shown),
        table.write_parquet,
        result.speaker_table.write_parquet,
    )
    files = dict(zip(FIXED_FILES, contents, strict=True))
    files |= rule_files({cohort.file: cohort.rule for cohort in result.cohorts}, result.table)
    if suspects := [cohort for cohort in result.cohorts if cohort.transcribe_next]:
        files[TO_TRANSCRIBE] = partial(write_corpus, _to_transcribe(result.table, suspects))
    return files


def _to_transcribe(table: pl.DataFrame, cohorts: list[Cohort]) -> pl.DataFrame:
    """A corpus with blank transcripts. No hypothesis is shown, as it would sway the listener."""
    sides = {
        cohort.name: pl.when(pl.col("id").is_in(cohort.transcribe_next)).then(
            cohort.member.replace_strict({True: "cohort", False: "rest"}, default=None)
        )
        for cohort in cohorts
    }
    where = columns_among(table, "id", "speaker", *CLIP_COLUMNS)
    rows = table.select(*where, text=pl.lit(None, pl.String), **sides)
    return rows.filter(pl.any_horizontal(rows[name].is_not_null() for name in sides))
