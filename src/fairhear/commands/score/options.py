"""The options of `score`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated

from fairhear.corpus.options import Hypotheses, Reading, Source
from fairhear.options import FilePath, choice, path, whole
from fairhear.scoring.options import SCORING, WithKeywords

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class ScoreOptions(Reading, WithKeywords):
    """Word and character error rates."""

    corpus: Annotated[
        "Source | Sequence[str | None] | pl.Series", path("CORPUS...", repeatable=True)
    ]
    """One or more corpora with references: folders, manifests or tables.

    A table or a list of transcripts serves too.
    """
    _: KW_ONLY
    hyp: Annotated["Hypotheses | Sequence[str | None] | pl.Series | None", path("PATH")] = None
    """Hypotheses, unless the corpus has them: a file, a folder or a column.

    Two lists of transcripts have no ids, and pair by position.
    """
    alignments: bool = False
    """Show which word went with which."""
    confusions: Annotated[int, whole(0)] = 0
    """List this many of the commonest errors."""
    out: Annotated[FilePath | None, path("PATH")] = None
    """A table for the counts of each utterance, a .json file for the result, or a folder for
    both.
    """
    costs: Annotated[str, choice("levenshtein", "sclite"), SCORING] = "levenshtein"
    """Align for the fewest errors, or with sclite's weights."""
    unit: Annotated[str, choice("auto", "word", "character"), SCORING] = "auto"
    """auto counts characters in scripts without spaces, and words in the others."""
