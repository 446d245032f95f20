"""Handing windows to a model in batches that fit its device's memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, TypeVar

from fairhear.audio.batches import Batching
from fairhear.audio.errors import AudioError
from fairhear.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


class BatchRunner:
    """Threads share it, so that all use the smaller batch once one has run out of memory."""

    def __init__(self, batching: Batching, turn: AbstractContextManager[Any]) -> None:
        self.batching, self._turn = batching, turn

    def run(
        self,
        forward: Callable[[Sequence[Item]], Iterable[Result]],
        items: Sequence[Item],
        seconds: Sequence[float],
    ) -> Iterator[Result | AudioError]:
        """Each item's result in order, or the error with which the model refused it.

        What was finished before any other failure is yielded first.
        """
        done, one_at_a_time = 0, False
        while done < len(items):
            limit = Batching() if one_at_a_time else self.batching
            size = len(next(limit.split(seconds[done:])))
            finished, failure = self._attempt(forward, items[done : done + size])
            yield from finished
            if isinstance(failure, AudioError):
                # Only on its own does a window show that it is the one at fault.
                one_at_a_time = True
                if size == 1:
                    yield failure
                    done += 1
            elif isinstance(failure, MemoryError):
                self._halve(seconds[done : done + size])
            elif failure:
                raise failure
            done += len(finished)

    def _attempt(
        self, forward: Callable[[Sequence[Item]], Iterable[Result]], batch: Sequence[Item]
    ) -> tuple[list[Result], Exception | None]:
        finished: list[Result] = []
        with self._turn:
            try:
                finished.extend(forward(batch))
            except Exception as error:
                # A new error, since the traceback holds the memory that ran out.
                return finished, MemoryError() if is_out_of_memory(error) else error
        return finished, None

    def _halve(self, seconds: Sequence[float]) -> None:
        if len(seconds) == 1:
            raise InputError(
                f"The model runs out of memory on one clip of {seconds[0]:.0f} s. Free the "
                "device's memory, or try --precision bfloat16, --device cpu or a smaller model."
            )
        # In clips and in seconds, since the memory of some models grows with each.
        self.batching = replace(
            self.batching,
            clips=max(len(seconds), self.batching.clips) // 2,
            seconds=min(self.batching.seconds, sum(seconds) / 2),
        )


def is_out_of_memory(error: BaseException) -> bool:
    """CUDA has a type for it. MPS, cuBLAS and other libraries only say so."""
    signs = "out of memory", "alloc_failed", "can't allocate memory"
    said = isinstance(error, RuntimeError) and any(sign in str(error).lower() for sign in signs)
    return said or isinstance(error, MemoryError)
