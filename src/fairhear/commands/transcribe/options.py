"""The options of `transcribe`."""

from dataclasses import dataclass
from typing import Annotated

from fairhear.cohorts.options import MaybeCohort
from fairhear.models.options import Recognising
from fairhear.options import FilePath, Flag, Kind, RecogniserOrName, path


@dataclass(frozen=True, kw_only=True)
class TranscribeOptions(Recognising):
    """Run a recogniser: a hypothesis and a confidence for each utterance."""

    model: Annotated[RecogniserOrName, Kind("NAME", recorded=False)]
    """The recogniser: a name on the Hugging Face Hub or the server, a folder, or module:function.

    The function itself serves too.
    """
    out: Annotated[FilePath | None, path("FILE"), Flag(required=True)] = None
    """A table to write, such as hypotheses.jsonl."""
    cohort: MaybeCohort = None
    """For a model with a cohort input: who is in the cohort."""
