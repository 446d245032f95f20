"""Several systems' hypotheses for one corpus: their names, and loading them together."""

import os
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import polars as pl

from fairhear.corpus.columns.systems import only_system, system_columns
from fairhear.corpus.formats.tables.hugging_face import own_column
from fairhear.corpus.joins.turns import Cutter
from fairhear.corpus.load import Corpus, Joined, References, split_name
from fairhear.corpus.options import Reading, Source, Systems
from fairhear.errors import InputError
from fairhear.notes import Note
from fairhear.options import listed


def load_systems(
    source: Source, reading: Reading, hyp: Systems | None, *, missing: str, cut: Cutter
) -> dict[str, Corpus]:
    """The corpus with each system's hypotheses, in the order given. It is read only once.

    Without `hyp`, or with one table, each column of transcripts there is a system.
    """
    references, systems = References.read(source, reading), _named(hyp, source)
    if len(systems) > 1:
        references = references.without_systems(list(systems.values()))
        joined = {name: references.joined(each, cut) for name, each in systems.items()}
    else:
        joined = _by_column(references, systems, cut)
    references.reader.choices.check_all_used()
    loaded = {}
    for name, each in joined.items():
        try:
            loaded[name] = references.finished(each, missing)
        except InputError as error:
            # Only this fault does not say which file has it.
            if error.code != "no-hypothesis":
                raise
            raise InputError(f"{name}: {error}", code=error.code) from None
    kept = [pl.concat([each.table["id"], each.left_out["id"]]).sort() for each in loaded.values()]
    if not all(ids.equals(kept[0]) for ids in kept):
        raise InputError(
            "--where keeps other rows for each system, so they cannot be paired. "
            "Leave hypothesis and confidence out of the condition."
        )
    return loaded


def _by_column(
    references: References, systems: Mapping[str, object], cut: Cutter
) -> dict[str, Joined]:
    choices = references.reader.choices
    texts = (
        references.parts[0]
        .table.get_column(choices.find("text", references.parts[0]) or "", default=pl.Series())
        .cast(pl.String, strict=False)
    )
    if not systems:
        columns = system_columns(references.parts[0], texts, choices)
        references = references.without_systems(columns)
        joined = {column: references.joined(column, cut) for column in columns}
    else:
        ((name, hyp),) = systems.items()
        given = [] if references.column_for(hyp) else references.read_hypotheses(hyp)
        columns = system_columns(given[0], texts, choices) if given else []
        if len(columns) < 2:
            return {name: references.join(given, cut) if given else references.joined(hyp, cut)}
        joined = {
            column: references.join([only_system(p, column, columns, choices) for p in given], cut)
            for column in columns
        }
    note = Note(
        "systems-from-columns", f"These columns were read as systems: {', '.join(columns)}."
    )
    return {name: each.with_note(note) for name, each in joined.items()}


def _named(hyp: object, corpus: object) -> dict[str, object]:
    """By `NAME=`, or by file name with as many folders as it takes to tell the files apart."""
    if isinstance(hyp, Mapping):
        return {str(name): own_column(source, corpus) for name, source in hyp.items()}
    given = [split_name(own_column(each, corpus)) for each in listed(own_column(hyp, corpus))]
    chosen = [name for name, _ in given if name]
    if twice := next((name for name in chosen if chosen.count(name) > 1), None):
        raise InputError(f"Two systems are named {twice}. Give each --hyp a name of its own.")
    parts = [_parts(number, *each) for number, each in enumerate(given)]
    depth = 1
    while len({path[-depth:] for path in parts}) < len(set(parts)):
        depth += 1
    names = ["/".join(path[-depth:]) for path in parts]
    return {
        f"{name} ({_role(number)})" if names.count(name) > 1 else name: source
        for number, (name, (_, source)) in enumerate(zip(names, given, strict=True))
    }


def _parts(number: int, name: str | None, source: object) -> Sequence[str]:
    if name or not isinstance(source, str | PathLike):
        return (name or _role(number),)
    path = Path(source).expanduser()
    # What is no file may be a column, which has no folders.
    return path.resolve().parts if os.path.exists(path) else (str(source),)  # noqa: PTH110


def _role(number: int) -> str:
    return f"candidate {number}" if number else "baseline"
