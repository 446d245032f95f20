"""A study's corpora: read, labelled with the cohort, and divided for each seed."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fairhear.audio.clips import require_audio
from fairhear.cohorts.files import cohort_files, parse_cohort
from fairhear.cohorts.labelling import Labelled
from fairhear.cohorts.rules import Rule
from fairhear.commands.audit.run import audit
from fairhear.commands.study.plan import Plan, Source
from fairhear.commands.study.split import SIDE, assign_roles, thinned
from fairhear.corpus.durations import SECONDS, with_seconds
from fairhear.corpus.load import load_corpus
from fairhear.corpus.options import Reading
from fairhear.corpus.overlap.leakage import refuse_test_speakers, with_one_name_each
from fairhear.errors import InputError, first_few
from fairhear.ledger import Ledger
from fairhear.table import column_or_null, repeated

ROLES = ("train", "validation", "pool", "test")
LABEL = "study_cohort"


@dataclass(frozen=True, eq=False)
class Fold:
    """One seed's tables. Those that the study lacks are empty."""

    seed: int
    train: pl.DataFrame
    validation: pl.DataFrame
    pool: pl.DataFrame
    """Without transcripts."""
    test: pl.DataFrame
    anyone: pl.DataFrame
    """The pool without the excess of the cohort that the cut put there."""
    withheld: pl.DataFrame
    """The pool's true transcripts, which only ever measure the teacher."""

    def speakers(self) -> dict[str, dict[str, int]]:
        return {
            role: {
                name: getattr(self, role).filter(pl.col(LABEL) == side)["speaker"].n_unique()
                for name, side in (("bottom", True), ("top", False))
            }
            for role in ROLES
        }


@dataclass(frozen=True, eq=False)
class StudyData:
    plan: Plan
    tables: dict[str, pl.DataFrame]
    rule: Rule
    """From labels made once: a voice cohort's would change with the rows."""
    elsewhere: pl.DataFrame | None
    ledger: Ledger

    @classmethod
    def load(cls, plan: Plan, folder: Path, device: str) -> "StudyData":
        tables, ledger = {}, Ledger()
        for role in ROLES:
            if sources := plan.data.sources(role):
                rows = _read(sources, folder, role, plan.language)
                tables[role], unread = with_seconds(rows, f"data.{role}")
                ledger += unread
        for held_out in {"test", "validation"} & set(tables):
            for role in set(tables) - {held_out}:
                refuse_test_speakers(tables[role], tables[held_out])
        elsewhere = None
        if sources := plan.data.sources("elsewhere"):
            elsewhere = _read(sources, folder, "elsewhere", plan.language)
        rule = (
            _discover(plan, tables, device) if plan.cohort is None else _rule(plan.cohort, folder)
        )
        tables = {r: t.with_columns(rule.label(t, device).alias(LABEL)) for r, t in tables.items()}
        train, by = tables["train"], plan.split.by
        side = train[LABEL] if by is None else _rule(by, folder).label(train, device)
        tables["train"] = train.with_columns(side.alias(SIDE))
        return cls(plan, tables, Labelled.after(rule, LABEL), elsewhere, ledger)

    def fold(self, seed: int) -> Fold:
        split, whole = self.plan.split, self.tables["train"]
        roles = assign_roles(whole, split, seed)
        parts = self.tables | {
            role: whole.filter(roles == role)
            for role in ROLES
            if role == "train" or role not in self.tables
        }
        pool = parts["anyone"] = parts["pool"]
        # Corpora that were given apart were checked as they were read.
        for held_out in sorted({"test", "validation"} - set(self.tables)):
            for role in ("train", "pool"):
                refuse_test_speakers(parts[role], parts[held_out], f"the split's {held_out} set")
        parts["withheld"] = pool.with_columns(column_or_null(pool, "text", pl.String))
        if split.cut_to is not None:
            natural = float(whole.filter(SIDE)[SECONDS].sum()) / float(whole[SECONDS].sum())
            parts["anyone"] = thinned(pool, natural, seed)
        for role in ("pool", "anyone"):
            parts[role] = parts[role].with_columns(text=pl.lit(None, pl.String))
        return Fold(
            seed, **{role: t.drop(SIDE, SECONDS, strict=False) for role, t in parts.items()}
        )


def _read(sources: list[Source], folder: Path, role: str, language: str) -> pl.DataFrame:
    tables = []
    for source in sources:
        reading = Reading(where=source.where, language=language)
        loaded = load_corpus(_within(folder, source.path), reading)
        table = loaded.table
        if source.only:
            others = load_corpus(_within(folder, source.only), Reading(language=language)).table
            table = table.join(others, on="id", how="semi", maintain_order="left")
        require_audio(table)
        if role != "pool" and not loaded.has_speakers:
            raise InputError(
                f"data.{role} names no speakers, so the same people could be trained and tested "
                "on. Give it a speaker column."
            )
        tables.append(table)
    table = pl.concat(tables, how="diagonal_relaxed")
    if len(twice := repeated(table["id"])):
        raise InputError(f"data.{role} has some ids twice: {first_few(twice)}.")
    return with_one_name_each(table)


def _within(folder: Path, path: str) -> Path:
    return folder / Path(path).expanduser()


def _rule(cohort: str, folder: Path) -> Rule:
    file = _within(folder, cohort) if cohort.lower().endswith(".json") else None
    return parse_cohort(file if file and (file.is_file() or cohort_files(cohort)) else cohort)


def _discover(plan: Plan, tables: dict[str, pl.DataFrame], device: str) -> Rule:
    """As the paper does: by voice and by confidence, with no transcript and no test speaker."""
    others = [table for role, table in tables.items() if role != "test"]
    rows = pl.concat(others, how="diagonal_relaxed").drop("text", SECONDS, strict=False)
    found = audit(rows, **(plan.discover or {}), language=plan.language, device=device)
    for cohort in found.cohorts:
        if cohort.source == "voices":
            return cohort.rule
    raise InputError(f"[discover] found no voice cohort. {' '.join(found.notes)}")
