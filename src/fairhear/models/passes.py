"""One pass over a corpus's clips that repeats no finished work and loses no row."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

import polars as pl

from fairhear.corpus.audio import AudioError, Clip, clips
from fairhear.corpus.ledger import Ledger
from fairhear.errors import InputError
from fairhear.runtime.cache import Entry, cache_key, is_cached, recall, remember
from fairhear.runtime.progress import progress
from fairhear.runtime.workers import Workers, in_threads

# Entries by product: a model's one pass can give a transcript, a voice vector and frames.
Products = dict[str, Entry]
Work = Callable[[Clip, str], Products]

_ROWS_READ_AT_ONCE = 32


@dataclass(frozen=True)
class Pass:
    """`recipes` names, for each product, all that it depends on besides the clip and its text.

    `start` loads whatever does the work, and is called only if some clip is not cached.
    """

    description: str
    recipes: dict[str, object]
    start: Callable[[], AbstractContextManager[Work]]
    workers: Workers = in_threads


@dataclass(frozen=True)
class _Job:
    row: int
    clip: Clip
    text: str
    keys: dict[str, str]
    seconds: float


def run_pass(
    task: Pass, table: pl.DataFrame, texts: Sequence[str] | None = None
) -> tuple[list[Products | None], Ledger]:
    """Each row's products, or None where its audio cannot be read and the ledger says why."""
    return _run(task, table, texts, keep=True)


def stream_pass(task: Pass, table: pl.DataFrame) -> tuple[Iterator[Products], Ledger]:
    """For products too large to hold at once: those of the rows not in the ledger, in order."""
    _, ledger = _run(task, table, None, keep=False)
    readable = table.filter(~pl.col("id").is_in(ledger.rows["id"].implode()))

    def read_back() -> Iterator[Products]:
        for rows in readable.iter_slices(_ROWS_READ_AT_ONCE):
            results, lost = run_pass(task, rows)
            if len(lost):
                raise InputError(f"The audio of {lost.rows['id'][0]} changed during the run.")
            yield from filter(None, results)

    return read_back(), ledger


def _run(
    task: Pass, table: pl.DataFrame, texts: Sequence[str] | None, *, keep: bool
) -> tuple[list[Products | None], Ledger]:
    results: list[Products | None] = [None] * table.height
    failures: dict[int, tuple[str, str]] = {}
    jobs = []
    with progress("Checking the cache", table.height) as advance:
        for row, clip in enumerate(clips(table)):
            try:
                text, sound = texts[row] if texts else "", clip.fingerprint()
                keys = {p: cache_key(p, recipe, sound, text) for p, recipe in task.recipes.items()}
                found = {p: entry for p, key in keys.items() if keep and (entry := recall(key))}
                if len(found) == len(keys):
                    results[row] = found
                elif keep or not all(map(is_cached, keys.values())):
                    jobs.append(_Job(row, clip, text, keys, clip.seconds()))
            except AudioError as error:
                failures[row] = (error.reason, str(error))
            advance(1)
    _stop_if_most_failed(failures, table)

    if jobs:
        total = sum(job.seconds for job in jobs)
        with task.start() as work, progress(task.description, total) as advance:
            for job, outcome in task.workers(partial(_attempt, work), jobs):
                if isinstance(outcome, tuple):
                    failures[job.row] = outcome
                    _stop_if_most_failed(failures, table)
                elif keep:
                    results[job.row] = outcome
                advance(job.seconds)
    ledger = Ledger.from_entries((table["id"][row], *failures[row]) for row in sorted(failures))
    return results, ledger


def _attempt(work: Work, job: _Job) -> tuple[_Job, Products | tuple[str, str]]:
    try:
        products = work(job.clip, job.text)
    except AudioError as error:
        return job, (error.reason, str(error))
    # Stored by the worker, so that the clips in hand at Ctrl-C are kept too.
    for product, key in job.keys.items():
        remember(key, products[product])
    return job, products


def _stop_if_most_failed(failures: dict[int, tuple[str, str]], table: pl.DataFrame) -> None:
    if 2 * len(failures) > table.height:
        row = min(failures)
        raise InputError(
            f"The audio of {len(failures):,} of {table.height:,} utterances cannot be read. "
            f"The first is {table['id'][row]}: {failures[row][1]}"
        )
