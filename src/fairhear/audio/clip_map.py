"""One pass over a corpus's clips that repeats no finished work and loses no row."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial

import polars as pl

from fairhear.audio.batches import Batching
from fairhear.audio.clips import Clip, clips
from fairhear.audio.errors import CHANGED, AudioError, Failures
from fairhear.errors import ClusterError, InputError
from fairhear.ledger import Ledger
from fairhear.runtime.cache import Entry, cache_key, is_cached, read_cache, write_cache
from fairhear.runtime.cluster.spread import has_cluster, spread
from fairhear.runtime.progress import progress
from fairhear.runtime.workers import Workers, in_threads, thread_count

# Entries by output: a model's one pass can give a transcript, a voice vector and frames.
Outputs = dict[str, Entry]
Work = Callable[[Clip, str], Outputs]

_ROWS_READ_AT_ONCE = 32
# On a cluster. A worker splits a task into batches of its own size.
_CLIPS_PER_TASK, _CLIPS_PER_BATCHED_TASK = 8, 64
_TASKS_WANTED = 64
# Sorting the whole corpus by length would skew the time left.
_BATCHES_SORTED_AT_ONCE = 16


@dataclass(frozen=True)
class Batched:
    """Work on several clips at once, each given with its text.

    `run` gives, in order, each clip's outputs or why it has none. What it has yielded is cached
    even if it then raises.
    """

    run: Callable[[Sequence[tuple[Clip, str]]], Iterable[Outputs | AudioError]]
    batching: Batching


@dataclass(frozen=True)
class ClipTask:
    """`recipes` names, for each output, all that it depends on besides the clip and its text.

    `start` loads whatever does the work, and is called only if some clip is not cached. On a
    cluster it is pickled, and called once on each worker.
    """

    description: str
    recipes: dict[str, object]
    start: Callable[[], AbstractContextManager[Work | Batched]]
    workers: Workers = in_threads
    is_batched: bool = False
    """`start` gives `Batched` work, so a cluster's tasks should be large enough to fill a batch."""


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
    run = _run_here if in_this_process else _run_elsewhere
    with (
        progress(task.description, sum(job.seconds for job in jobs.values())) as advance,
        closing(run(task, list(jobs.values()))) as outcomes,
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


def _run_here(task: ClipTask, jobs: list[_Job]) -> Generator[_Outcome, None, None]:
    if not jobs:
        return
    with task.start() as started:
        work = _as_batched(started)
        threads = work.batching.threads or thread_count()
        batches = _batches(jobs, work.batching, threads)
        for outcomes in in_threads(partial(_attempt_with_cache, task, work), batches, threads):
            yield from outcomes


def _run_elsewhere(task: ClipTask, jobs: list[_Job]) -> Generator[_Outcome, None, None]:
    size, per_task = 1, _CLIPS_PER_TASK
    if task.is_batched:
        size, per_task = min(max(per_task, len(jobs) // _TASKS_WANTED), _CLIPS_PER_BATCHED_TASK), 1
    groups = _batches(jobs, Batching(size), 1)
    with closing(spread(partial(_started, task), groups, task.workers, per_task)) as results:
        for outcomes in results:
            yield from outcomes


def _batches(jobs: list[_Job], batching: Batching, threads: int) -> list[list[_Job]]:
    if batching.clips == 1:
        return [[job] for job in jobs]
    size, ordered = _BATCHES_SORTED_AT_ONCE * batching.clips, []
    for first in range(0, len(jobs), size):
        ordered += sorted(jobs[first : first + size], key=_longest_first)
    runs = batching.split([job.seconds for job in ordered], threads)
    return [ordered[run.start : run.stop] for run in runs]


def _longest_first(job: _Job) -> tuple[str, float]:
    # The segments of a command's recording stay together, or it would run again for each.
    return str(job.clip.audio) if job.clip.is_command else "", -job.seconds


def _as_batched(work: Work | Batched) -> Batched:
    return work if isinstance(work, Batched) else Batched(partial(_one_by_one, work), Batching())


def _one_by_one(work: Work, batch: Sequence[tuple[Clip, str]]) -> Iterator[Outputs | AudioError]:
    for clip, text in batch:
        try:
            yield work(clip, text)
        except AudioError as error:
            yield error


@contextmanager
def _started(task: ClipTask) -> Iterator[Callable[[list[_Job]], list[_Outcome]]]:
    with task.start() as started:
        yield partial(_attempt_in_batches, _as_batched(started))


def _attempt_in_batches(work: Batched, jobs: list[_Job]) -> list[_Outcome]:
    return [each for batch in _batches(jobs, work.batching, 1) for each in _attempt(work, batch)]


def _attempt(work: Batched, jobs: list[_Job]) -> Iterator[_Outcome]:
    for job, outcome in zip(jobs, work.run([(job.clip, job.text) for job in jobs]), strict=True):
        if isinstance(outcome, AudioError):
            # Without its traceback, which holds the batch's samples.
            outcome = AudioError(outcome.reason, outcome.detail)
        # Otherwise the result would be stored under the name of other audio.
        yield job.row, _change_in(job) or outcome


def _attempt_with_cache(task: ClipTask, work: Batched, jobs: list[_Job]) -> list[_Outcome]:
    outcomes: list[_Outcome] = []
    left = {}
    for job in jobs:
        # A run that shares the cache, or a copy of this row, may have got here first.
        if found := _cached(_keys(task, job.sound, job.text), task.recipes):
            outcomes.append((job.row, found))
        else:
            left[job.row] = job
    for row, outcome in _attempt(work, list(left.values())):
        if not isinstance(outcome, AudioError):
            _store(task, left[row], outcome)
        outcomes.append((row, outcome))
    return outcomes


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
