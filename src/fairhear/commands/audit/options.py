"""The options of `audit`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from fairhear.cohorts.options import VOICES, Cohorts, Embedding
from fairhear.corpus.options import Hypotheses, Table
from fairhear.errors import InputError
from fairhear.models.options import Recognising
from fairhear.options import (
    UNRECORDED,
    Columns,
    FilePath,
    Flag,
    Kind,
    RecogniserName,
    Seeded,
    Share,
    choice,
    names,
    path,
    share,
)
from fairhear.scoring.options import WithKeywords

COHORTS, FILTERS = "Cohorts", "Filters"
Day = Annotated[str | date | None, Kind("DATE", recorded=False), FILTERS]


@dataclass(frozen=True, kw_only=True)
class AuditOptions(Recognising, Embedding, WithKeywords, Seeded):
    """Find the speakers that a recogniser fails."""

    hyp: Annotated[Hypotheses | None, path("PATH")] = None
    """The recogniser's hypotheses, unless the corpus has them: a file, a folder or a column."""
    model: RecogniserName = None
    """Or a recogniser to run: a name on the Hugging Face Hub or the server, a folder, or
    module:function.

    The function itself serves too.
    """
    by: Columns = None
    """A column to split the speakers by. Otherwise all that suit."""
    cohort: Cohorts = None
    """Also measure this cohort."""
    out: Annotated[FilePath | None, path("FOLDER"), Flag(default="fairhear-audit")] = None
    """Write the results and the report here."""
    examples: Annotated[bool, UNRECORDED] = False
    """Put ids, sentences and clips in the report."""
    census: Annotated[FilePath | Table | None, path("FILE"), COHORTS] = None
    """A census table by ZIP area. The corpus needs a zip column."""
    census_threshold: Annotated[Share, share(), COHORTS] = 0.75
    """A category's least share of an area."""
    adjust: Annotated[Columns, UNRECORDED, COHORTS] = None
    """Hold this column equal too, in the adjusted gap."""
    voices: Annotated[bool, VOICES] = True
    """Search for a cohort by voice."""
    voice_method: Annotated[str, choice("ridge", "kmeans"), UNRECORDED, VOICES] = "ridge"
    """kmeans is the paper's."""
    voice_share: Annotated[Share, share(0.5), UNRECORDED, VOICES] = 0.1
    """The share of the speakers to aim for."""
    drop_lowest: Annotated[Share | None, share(0.5, zero=True), UNRECORDED, FILTERS] = None
    """Leave out this share of the utterances, the least confident."""
    wake_word: Annotated[str | Sequence[str] | None, names("WORDS"), UNRECORDED, FILTERS] = None
    """Leave out utterances that say only this."""
    since: Day = None
    """The first day to keep."""
    until: Day = None
    """The last day to keep."""
    date_column: Annotated[str, Kind("COLUMN"), UNRECORDED, FILTERS] = "date"
    """Where the dates are."""

    def check_together(self) -> None:
        if self.hyp is not None and self.model is not None:
            raise InputError("Give hypotheses with --hyp or a model with --model, not both.")
        if not self.voices and (self.embedder is not None or self.lead is not None):
            raise InputError("--embedder and --lead choose voices, so drop them or --no-voices.")
