"""The options of `classify`."""

from dataclasses import dataclass
from typing import Annotated

from fairhear.cohorts.options import Cohort, Embedding
from fairhear.corpus.options import OfCorpus
from fairhear.options import FilePath, Format, OnCluster, Seeded, Share, choice, path, share


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(OfCorpus, Embedding, Seeded, OnCluster):
    """Learn to tell a cohort by its voices: to label new audio, or to mend noisy labels."""

    cohort: Cohort
    """The labels to learn from."""
    out: Annotated[FilePath | None, path("FILE.json")] = None
    """Save the classifier as a cohort file."""
    relabel: Annotated[FilePath | None, path("PATH")] = None
    """Write the corpus, each speaker labelled by a model that did not see their label."""
    to: Format = None
    """The format to relabel in, if its name does not say."""
    threshold: Annotated[Share, share(0.99)] = 0.75
    """The probability that puts a voice in the cohort."""
    noisy: bool = False
    """The labels are a proxy: estimate how often they are wrong."""
    per: Annotated[str, choice("auto", "speaker", "utterance")] = "auto"
    """What to judge. The paper took utterances."""
