"""The options of `value`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fairhear.cohorts.options import MaybeCohort
from fairhear.corpus.options import OtherCorpus
from fairhear.models.options import Recognising
from fairhear.options import (
    UNRECORDED,
    Columns,
    FilePath,
    Flag,
    Kind,
    ModelName,
    RecogniserName,
    Seeded,
    Share,
    choice,
    path,
    share,
    whole,
    whole_number,
)

if TYPE_CHECKING:
    from fairhear.valuation.frames.feature_files import Features

GAME, FRAMES = "Shapley values", "Frames"


def _neighbours(flag: str, k: object) -> object:
    if k == "auto":
        return k
    return whole_number(flag, int(k) if isinstance(k, str) and k.isdecimal() else k, 1)


@dataclass(frozen=True, kw_only=True)
class ValueOptions(Recognising, Seeded):
    """Find the training data that helps or hurts: Shapley values of frames and utterances."""

    validation: OtherCorpus = None
    """Value against this. Otherwise against the corpus's other speakers."""
    for_cohort: Annotated[MaybeCohort, Flag("--for")] = None
    """Also value for this cohort, and favour it."""
    by: Columns = None
    """A column whose groups are cohorts. Otherwise all that suit."""
    out: Annotated[FilePath | None, path("FOLDER"), Flag(default="fairhear-value")] = None
    """Write the results and the report here."""
    review: Annotated[Share, share()] = 0.05
    """The share of the transcripts to list for checking."""
    witness: RecogniserName = "auto"
    """A second recogniser to check the transcripts, hypothesis for the corpus's own, or none. auto
    is nvidia/parakeet-tdt-0.6b-v3 with the default encoder.
    """
    examples: Annotated[bool, UNRECORDED] = False
    """Show the top suspects in the report, with their audio."""
    figures: Annotated[bool, UNRECORDED] = True
    """Draw the map of frames and the removal curves."""
    validation_frames: Annotated[int | None, whole(1), GAME] = None
    """Sample this many. Otherwise all of the validation corpus, or 20,000."""
    k: Annotated[int | str, Kind("auto|N", _neighbours), GAME] = "auto"
    """The number of neighbours. auto tunes it on held-out speakers."""
    utility: Annotated[str, choice("votes", "soft"), GAME] = "votes"
    """soft gives soft-label values."""
    players: Annotated[str, choice("frames", "utterances"), GAME] = "frames"
    """What an utterance's value is of."""
    mode: Annotated[str, choice("auto", "exact", "fast"), GAME] = "auto"
    """auto is fast where exact is too slow."""
    model: Annotated[ModelName, FRAMES] = None
    """The encoder. Otherwise, or for a recogniser without states, facebook/wav2vec2-base-960h."""
    layer: Annotated[int | None, whole(0), FRAMES] = None
    """Its layer. Otherwise two thirds up."""
    features: Annotated["Features | None", path("PATH"), FRAMES] = None
    """Your own frames: a folder of <id>.npy, or an .npz."""
    frame_step: Annotated[float | None, Kind("SECONDS", typed_as=float), FRAMES] = None
    """The time from one of your frames to the next."""
    labels: Annotated[str, choice("auto", "phones", "tokens"), FRAMES] = "auto"
    """What a frame is labelled with. auto is phones for English."""
    alignments: Annotated[
        FilePath | Sequence[FilePath] | None, path("PATH", repeatable=True), FRAMES
    ] = None
    """Your own labels: a CTM, a TextGrid, or a folder of them."""
    lexicon: Annotated[FilePath | None, path("FILE"), FRAMES] = None
    """More English pronunciations."""
    teacher: Annotated[RecogniserName, FRAMES] = None
    """A recogniser to transcribe the rows that have no text."""
