"""One pass over a corpus's clips that repeats no finished work and loses no row."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial

import polars as pl

from fairhear.audio.clips import Clip, clips
from fairhear.audio.errors import CHANGED, AudioError, Failures
from fairhear.errors import ClusterError, InputError
from fairhear.ledger import Ledger
from fairhear.runtime.cache import Entry, cache_key, is_cached, read_cache, write_cache
from fairhear.runtime.cluster.spread import has_cluster, spread
from fairhear.runtime.progress import progress
from fairhear.runtime.workers import Workers, in_threads

# Entries by output: a model's one pass can give a transcript, a voice vector and frames.
Outputs = dict[str, Entry]
Work = Callable[[Clip, str], Outputs]

_ROWS_READ_AT_ONCE = 32
_CLIPS_PER_TASK = 8


@dataclass(frozen=True)
class ClipTask:
    """`recipes` names, for each output, all that it depends on besides the clip and its text.

    `start` loads whatever does the work, and is called only if some clip is not cached. On a
    cluster it is pickled, and called once on each worker.
    """

    description: str
    recipes: dict[str, object]
    start: Callable[[], AbstractContextManager[Work]]
    workers: Workers = in_threads


@dataclass(frozen=True, slots=True)
class _Job:
    row: int
    clip: Clip
    text: str
    sound: str
    """The clip's fingerprint when the pass began."""
    seconds: float


_Outcome = tuple[int, Outputs | AudioError]


def map_clips(
    task: ClipTask,
    table: pl.DataFrame,
    texts: Sequence[str] | None = None,
    *,
    keep: Collection[str] | None = None,
) -> tuple[list[Outputs | None], Ledger]:
    """Each row's outputs, or None where its audio cannot be read and the ledger says why.

    All outputs are cached. With `keep`, only those named are held in memory and returned.
    """
    kept = task.recipes.keys() if keep is None else keep
    results: list[Outputs | None] = [None] * table.height
    failures = Failures(table.height)
    jobs: dict[int, _Job] = {}
    with progress("Checking the cache", table.height) as advance:
        for row, clip in enumerate(clips(table)):
            try:
                text, sound = texts[row] if texts else "", clip.fingerprint()
                results[row] = _cached(_keys(task, sound, text), kept)
                if results[row] is None:
                    jobs[row] = _Job(row, clip, text, sound, clip.seconds())
            except AudioError as error:
                failures.add(row, clip.id, error)
            advance(1)

    # Threads store their own results, so that the clips in hand at Ctrl-C are kept too. Other
    # processes need not see this cache.
    in_this_process = task.workers is in_threads and not has_cluster()
    start = partial(_started, task, _attempt_with_cache if in_this_process else _attempt)
    with (
        progress(task.description, sum(job.seconds for job in jobs.values())) as advance,
        closing(spread(start, list(jobs.values()), task.workers, _CLIPS_PER_TASK)) as outcomes,
    ):
        for row, outcome in outcomes:
            job = jobs[row]
            if isinstance(outcome, AudioError):
                _stop_if_workers_are_at_fault(job, outcome)
                failures.add(row, job.clip.id, outcome)
            else:
                if not in_this_process:
                    _store(task, job, outcome)
                results[row] = {output: outcome[output] for output in kept}
            advance(job.seconds)
    return results, failures.ledger()


def stream_clips(task: ClipTask, table: pl.DataFrame) -> tuple[Iterator[Outputs], Ledger]:
    """For outputs too large to hold at once: those of the rows not in the ledger, in order."""
    _, ledger = map_clips(task, table, keep=())

    def read_back() -> Iterator[Outputs]:
        for rows in ledger.drop_from(table).iter_slices(_ROWS_READ_AT_ONCE):
            results, lost = map_clips(task, rows)
            if len(lost):
                raise InputError(f"The audio of {lost.rows['id'][0]} changed during the run.")
            yield from filter(None, results)

    return read_back(), ledger


def _keys(task: ClipTask, sound: str, text: str) -> dict[str, str]:
    return {name: cache_key(name, recipe, sound, text) for name, recipe in task.recipes.items()}


def _cached(keys: dict[str, str], wanted: Collection[str]) -> Outputs | None:
    """The outputs wanted, provided that every output is in the cache."""
    if not all(is_cached(key) for output, key in keys.items() if output not in wanted):
        return None
    found = {output: entry for output in wanted if (entry := read_cache(keys[output]))}
    return found if len(found) == len(wanted) else None


def _store(task: ClipTask, job: _Job, outputs: Outputs) -> None:
    for output, key in _keys(task, job.sound, job.text).items():
        write_cache(key, outputs[output])


@contextmanager
def _started(
    task: ClipTask, attempt: Callable[[ClipTask, Work, _Job], _Outcome]
) -> Iterator[Callable[[_Job], _Outcome]]:
    with task.start() as work:
        yield partial(attempt, task, work)


def _attempt(_: ClipTask, work: Work, job: _Job) -> _Outcome:
    outcome: Outputs | AudioError
    try:
        outcome = work(job.clip, job.text)
    except AudioError as error:
        outcome = AudioError(error.reason, error.detail)
    # Otherwise the result would be stored under the name of other audio.
    return job.row, _change_in(job) or outcome


def _attempt_with_cache(task: ClipTask, work: Work, job: _Job) -> _Outcome:
    # A run that shares the cache, or a copy of this row, may have got here first.
    if found := _cached(_keys(task, job.sound, job.text), task.recipes):
        return job.row, found
    _, outcome = _attempt(task, work, job)
    if not isinstance(outcome, AudioError):
        _store(task, job, outcome)
    return job.row, outcome


def _change_in(job: _Job) -> AudioError | None:
    try:
        # A command that dithers never gives the same bytes twice.
        if job.clip.fingerprint() == job.sound or job.clip.is_command:
            return None
    except AudioError as error:
        return AudioError(CHANGED, error.detail)
    return AudioError(CHANGED, f"{job.clip.audio} has other content")


def _stop_if_workers_are_at_fault(job: _Job, error: AudioError) -> None:
    if error.reason == CHANGED and has_cluster() and not _change_in(job):
        raise ClusterError(
            f"A worker cannot read the audio of {job.clip.id} as this machine does: {error}. "
            "Every worker needs the same files at the same paths, as on a shared file system."
        )
