"""A user's function from a list of sounds to their texts."""

import math
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from threading import Lock

import numpy as np

from fairhear.audio.batches import Batching
from fairhear.errors import InputError, counted
from fairhear.models.batch_runner import is_out_of_memory
from fairhear.models.external.source import ExternalSource
from fairhear.models.protocols import Recogniser, Transcript, Window
from fairhear.models.source import Model
from fairhear.runtime.user_functions import folder_of, import_function, importing_from


class FunctionRecogniser(Recogniser):
    rate = 16_000
    batching = Batching(clips=16, seconds=240, threads=1)

    def __init__(self, model: Model) -> None:
        assert isinstance(model.source, ExternalSource)
        self._name, self._is_named = model.source.name, model.source.function is None
        # A cluster's worker has several threads, and the function may not be safe in them.
        self._turn = Lock()
        self._folder = folder_of(self._name)
        with self._users_code():
            given = model.source.function
            self._function = import_function(self._name, "recogniser") if given is None else given

    def transcribe(self, batch: Sequence[Window]) -> list[Transcript]:
        # Copies, which the function may change.
        sounds = [np.array(window.samples, np.float32) for window in batch]
        with self._users_code():
            outputs = self._function(sounds)
            if isinstance(outputs, str | bytes | Mapping | set) or not isinstance(
                outputs, Iterable
            ):
                raise self._wrong_output(f"a {type(outputs).__name__}")
            outputs = list(outputs)
        if len(outputs) != len(batch):
            given = f"{counted(len(outputs), 'result')} for {counted(len(batch), 'clip')}"
            raise self._wrong_output(given)
        return [self._transcript(output) for output in outputs]

    def _transcript(self, output: object) -> Transcript:
        match output:
            case str(text) | (str(text), None):
                return Transcript(_clean(text), None)
            case (str(text), number) if hasattr(number, "__float__") and not getattr(
                number, "ndim", 0
            ):
                if math.isnan(confidence := float(number)):
                    return Transcript(_clean(text), None)
                if 0 <= confidence <= 1:
                    return Transcript(_clean(text), confidence)
                raise InputError(
                    f"{self._name} gave the confidence {confidence:g}. Give a probability from 0 "
                    "to 1, such as exp() of a mean log probability, or only the text."
                )
        raise self._wrong_output(f"a {type(output).__name__} for a clip")

    def _wrong_output(self, given: str) -> InputError:
        return InputError(
            f"{self._name} returned {given}. It must return a list with a text, or a "
            "(text, confidence) pair, for each array that it is given."
        )

    @contextmanager
    def _users_code(self) -> Iterator[None]:
        # On the command line, what it prints would spoil --json.
        quiet = redirect_stdout(sys.stderr) if self._is_named else nullcontext()
        with self._turn, quiet, importing_from(self._folder):
            try:
                yield
            except (Exception, SystemExit) as error:
                if isinstance(error, InputError) or is_out_of_memory(error):
                    raise
                place = traceback.extract_tb(error.__traceback__)[-1]
                raise InputError(
                    f"{self._name} raised {type(error).__name__} at {place.filename}, line "
                    f"{place.lineno}: {error}\nTo keep what it had finished, repeat with --resume.",
                    code="function-failed",
                ) from error


def _clean(text: str) -> str:
    """A tokeniser of bytes can leave half of a letter, which no table can hold."""
    return text.encode(errors="ignore").decode().strip()
