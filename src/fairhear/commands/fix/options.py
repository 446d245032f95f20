"""The options of `fix`."""

from dataclasses import dataclass
from typing import Annotated

from fairhear.cohorts.options import MaybeCohort
from fairhear.corpus.options import OtherCorpus
from fairhear.models.options import Recognising
from fairhear.options import FilePath, Kind, RecogniserName, Seeded, Share, number, path, share
from fairhear.scoring.options import Normalizing

MORE_SPEECH = "More speech"


@dataclass(frozen=True, kw_only=True)
class FixOptions(Recognising, Normalizing, Seeded):
    """Tune a model for a cohort, guard everyone else, and prove it. Exits 1 unless it passes."""

    model: Annotated[FilePath, Kind("NAME", recorded=False)]
    """Whisper, Parakeet or a CTC model: a name on the Hugging Face Hub, or a folder."""
    out: Annotated[FilePath, path("FOLDER")]
    """Where the model and the report go. Repeat the command to resume."""
    cohort: MaybeCohort = None
    """Whom to help: a condition, as in "age <= 8", or a cohort file. Otherwise an audit's worst."""
    minutes: Annotated[float, number("N", 0.001)] = 15
    """The most time to spend on training."""
    margin: Annotated[Share, share(zero=True)] = 0.05
    """The relative rise in anyone's errors that must be ruled out."""
    test: Annotated[OtherCorpus, MORE_SPEECH] = None
    """Other speakers, to prove it on. Otherwise a quarter of the corpus's are held out."""
    preserve: Annotated[OtherCorpus, MORE_SPEECH] = None
    """Speech that the model serves well and must go on serving. It needs no transcripts."""
    pool: Annotated[OtherCorpus, MORE_SPEECH] = None
    """Untranscribed speech of the cohort."""
    teacher: Annotated[RecogniserName, MORE_SPEECH] = None
    """The recogniser to transcribe the pool, and the corpus's untranscribed rows."""
