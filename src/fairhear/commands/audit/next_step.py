"""The command to run after an audit, ready to paste into a shell."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path

from fairhear.cohorts.gaps.cohort import Cohort
from fairhear.cohorts.rules import LabelRule, SqlRule
from fairhear.commands.audit.options import AuditOptions
from fairhear.commands.audit.result import TO_TRANSCRIBE, Audit, NextStep
from fairhear.corpus.options import OfCorpus
from fairhear.errors import printable
from fairhear.models.source import Model
from fairhear.options import listed, options_of, path_argument

_FOR_FIX = (*(each.name for each in fields(OfCorpus)), "model", "normalize", "precision", "device")


class _UnwritableError(Exception):
    """A table or a function was given, which no command line can name."""


def next_step(result: Audit, options: AuditOptions, model: Model | None) -> NextStep | None:
    """`options` are as the user gave them."""
    try:
        return _most_useful(result, options, model)
    except _UnwritableError:
        return None


def _most_useful(result: Audit, options: AuditOptions, model: Model | None) -> NextStep | None:
    if result.out and any(cohort.transcribe_next for cohort in result.cohorts):
        out = Path(result.out)
        words = [*_words(options, ("language", "normalize")), "--no-voices", "--blank", "missing"]
        files = (
            "--hyp",
            path_argument(out / "utterances.parquet"),
            "--out",
            path_argument(out / "confirmed"),
        )
        return _step(
            f"When {TO_TRANSCRIBE} is filled in, confirm the gaps by WER",
            [
                "audit",
                path_argument(out / TO_TRANSCRIBE),
                *words,
                *files,
                *_cohorts_to_confirm(result),
            ],
        )
    if not (result.worse and result.overall):
        return None
    worst = result.worse[0]
    if model and _can_be_tuned(model):
        words = [*_words(options, _FOR_FIX), *_cohort(worst, result.out), "--out", "fairhear-fix"]
        return _step(f"To tune the model for {worst.name}", ["fix", *words])
    if result.out:
        return _step("To look at these errors, and listen", ["explore", path_argument(result.out)])
    return None


def _can_be_tuned(model: Model) -> bool:
    if not model.source.family.uses_torch:
        return False
    from fairhear.training.recipe import METHODS

    return model.source.family_name in METHODS


def _cohort(cohort: Cohort, out: str | None) -> list[str]:
    """By name where that is a condition. With neither a name nor a file, `fix` finds it again."""
    name = cohort.name
    if isinstance(cohort.rule, LabelRule | SqlRule) and name == printable(name):
        return ["--cohort", name]
    return ["--cohort", path_argument(Path(out, cohort.file))] if out else []


def _cohorts_to_confirm(result: Audit) -> Iterator[str]:
    """The sheet has a column for each, which says who is in it."""
    for cohort in result.cohorts:
        if cohort.transcribe_next:
            yield from ("--by", cohort.name)


def _words(options: AuditOptions, names: Collection[str]) -> list[str]:
    """Those of the options that are not at their defaults, as the command line takes them."""
    words: list[str] = []
    for option in options_of(AuditOptions):
        value = getattr(options, option.name)
        is_default = value is None or (
            isinstance(value, str | float | int) and value == option.default
        )
        if is_default or option.name not in names:
            continue
        if isinstance(value, bool):
            words.append(option.flag if value else f"--no-{option.flag[2:]}")
            continue
        if option.name == "column" and isinstance(value, Mapping):
            value = [f"{role}={name or ''}" for role, name in value.items()]
        values = listed(value)
        is_text = all(isinstance(each, str | PathLike | int | float) for each in values)
        if not is_text or (isinstance(value, list | tuple) and not option.kind.repeatable):
            raise _UnwritableError
        for each in values:
            words += [path_argument(each)] if option.positional else [option.flag, str(each)]
    return words


def _step(purpose: str, words: list[str]) -> NextStep | None:
    command = shlex.join(["fairhear", *words])
    return NextStep(purpose, command) if command == printable(command) else None
