"""The options of `rebalance`."""

import os
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from fairhear.cohorts.options import Cohort, Cohorts
from fairhear.corpus.options import OtherCorpus
from fairhear.errors import InputError
from fairhear.models.options import Recognising, ServerUrl
from fairhear.options import (
    FilePath,
    Flag,
    Format,
    Kind,
    RecogniserName,
    RecogniserOrName,
    Seeded,
    Share,
    number,
    path,
    share,
    whole,
)
from fairhear.scoring.options import Normalizing

POOL, CHECKS = "Pool", "Checks"
_CONFIDENCE, _SHARE = share(zero=True), share(0.99)
_NEEDS = {
    **dict.fromkeys(("teacher", "pool_cohort", "values", "anyone"), "pool"),
    "check": "teacher",
    "baseline": "check",
    "baseline_server": "baseline",
}


@dataclass(frozen=True, kw_only=True)
class RebalanceOptions(Recognising, Normalizing, Seeded):
    """Write a training manifest with more of a cohort: labelled by a teacher, or repeated."""

    cohort: Cohort
    """Whose speech to add."""
    out: Annotated[FilePath | None, path("PATH"), Flag(required=True)] = None
    """The manifest to write."""
    share: Annotated[Share | None, _SHARE] = None
    """The cohort's share of the hours to reach."""
    hours: Annotated[float | None, number("HOURS", 0, of="hours to add")] = None
    """Or add this many hours."""
    max_repeats: Annotated[int | None, whole(0)] = None
    """The most copies of one utterance: 20, or none with a pool."""
    to: Format = None
    """The manifest's format, if its name does not say."""
    pool: Annotated[OtherCorpus, POOL] = None
    """Untranscribed speech to draw from."""
    teacher: Annotated[RecogniserName, POOL] = None
    """The recogniser to transcribe it. Otherwise its own hypotheses are used."""
    pool_cohort: Annotated[Cohorts, POOL] = None
    """Who in the pool is in the cohort. Of several, all must hold."""
    anyone: Annotated[bool, POOL] = False
    """Draw the same hours from all of the pool, as a control."""
    values: Annotated[FilePath | None, path("FOLDER"), POOL] = None
    """Draw the best first, by what value wrote for the pool."""
    min_confidence: Annotated[Share, _CONFIDENCE, POOL] = 0.5
    """Leave out the teacher's transcripts that are less sure than this."""
    restyle: Annotated[bool, POOL] = True
    """Give them the corpus's case, punctuation and spelling of numbers."""
    check: Annotated[OtherCorpus, CHECKS] = None
    """References on which the teacher must beat the baseline."""
    baseline: Annotated[RecogniserOrName | None, Kind("NAME|FILE", recorded=False), CHECKS] = None
    """The baseline, or its hypotheses for those references."""
    baseline_server: Annotated[ServerUrl, CHECKS] = None
    """The server that has the baseline, as --server has the teacher."""
    test: Annotated[OtherCorpus, CHECKS] = None
    """Keep this test set's speakers out."""

    def check_together(self) -> None:
        if (self.share is None) == (self.hours is None):
            raise InputError("Give either --share, such as 9%, or --hours to add.")
        for name, needed in _NEEDS.items():
            given = getattr(self, name)
            if given is not None and given is not False and getattr(self, needed) is None:
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} has no use without --{needed}. Give both, or neither.")
        hosts = {urlsplit(url).netloc for url in (self.server, self.baseline_server) if url}
        if len(hosts) > 1 and os.environ.get("FAIRHEAR_API_KEY"):
            raise InputError(
                "Each server would be sent the other's key. Run `fairhear transcribe` with "
                "the baseline first, and give its file as --baseline."
            )
