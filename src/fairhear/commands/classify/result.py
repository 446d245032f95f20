"""Training the cohort classifier on a corpus, and the result."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

import fairhear
from fairhear.cohorts.embeddings import Embedder
from fairhear.cohorts.evidence import split
from fairhear.cohorts.files import hash_speakers
from fairhear.cohorts.labelling import IN_COHORT
from fairhear.cohorts.rules import ClassifierRule, speaker_numbers
from fairhear.commands.classify.classifier import Voices, train
from fairhear.errors import InputError, counted
from fairhear.ledger import Ledger
from fairhear.stats.ratio import ALPHA, FEWEST_SPEAKERS

FORMAT_VERSION = 1
GIVEN, PROBABILITY = "given_cohort", "cohort_probability"
_MOST_ON_BOTH_SIDES = 0.1


def require_speakers(table: pl.DataFrame, given: pl.Series, name: str) -> None:
    sizes = [table["speaker"].filter(given == side).n_unique() for side in (True, False)]
    if min(sizes) < FEWEST_SPEAKERS:
        raise InputError(
            f"A classifier needs {FEWEST_SPEAKERS} speakers with a voice on each side, and {name} "
            f"has {counted(sizes[0], 'speaker')} against {sizes[1]:,}. Check the cohort."
        )


def unit_for(table: pl.DataFrame, given: pl.Series) -> str:
    """Speakers, unless the cohort is about something that changes between their utterances."""
    sides = pl.DataFrame({"speaker": table["speaker"], "side": given}).drop_nulls().unique()
    on_both = sides["speaker"].is_duplicated().sum() / 2
    fewest = min(sides["side"].unique_counts())
    return "utterance" if on_both > _MOST_ON_BOTH_SIDES * fewest else "speaker"


def learn(
    table: pl.DataFrame,
    given: pl.Series,
    name: str,
    embedder: Embedder,
    *,
    threshold: float,
    per: str,
    noisy: bool,
    seed: int,
    device: str,
) -> tuple[ClassifierRule, pl.Series, Ledger]:
    """The rule, each row's probability without its speaker's label, and the voiceless rows."""
    embeddings, ledger = embedder.embed(table, device)
    vectors = embeddings.to_numpy()
    heard = np.isfinite(vectors).all(axis=1) & embeddings.is_not_null().to_numpy()
    voiceless = table.filter(~heard).join(ledger.rows, on="id", how="anti")
    ledger += Ledger.of(voiceless["id"], "no voice vector")
    require_speakers(table.filter(heard), given.filter(heard), name)

    inside, outside = split(given)
    voices = Voices(vectors, speaker_numbers(table), inside, inside | outside, per == "speaker")
    model, held_out = train(voices.rows(heard), noisy, seed)
    chances = pl.Series(PROBABILITY, [None] * table.height, pl.Float64)
    chances = chances.scatter(np.flatnonzero(heard), held_out)
    if per == "speaker":
        # An unreadable clip takes its speaker's probability, as it would from the rule.
        rows = pl.DataFrame([table["speaker"], chances])
        chances = rows.select(pl.max(PROBABILITY).over("speaker")).to_series()
    taught = frozenset(hash_speakers(table.filter(heard & voices.labelled))["hash"])
    rule = ClassifierRule(
        f"sounds like {name}",
        embedder,
        model.weights,
        model.offset,
        threshold,
        per,
        found_on=taught,
    )
    return rule, chances, ledger


@dataclass(frozen=True, eq=False)
class Classification:
    """`table` has `given_cohort`, `cohort_probability` and `in_cohort`.

    The figures compare held-out labels with the given ones, which may themselves be wrong.
    """

    rule: ClassifierRule
    table: pl.DataFrame = field(repr=False)
    ledger: Ledger = field(repr=False)
    notes: tuple[str, ...]
    settings: dict[str, Any]
    out: str | None = None
    relabelled: str | None = None

    def speakers(self, given: bool | None, *, in_cohort: bool = False) -> int:
        """With this label; or those of them with an utterance that was put in the cohort."""
        rows = self.table.filter(pl.col(GIVEN).eq_missing(given))
        return (rows.filter(IN_COHORT) if in_cohort else rows)["speaker"].n_unique()

    def share_found(self, given: bool) -> float:
        """Of the utterances with this label, those put in the cohort. The paper's 40% is one."""
        found = self.table[IN_COHORT].filter(self.table[GIVEN] == given)
        return float(found.sum()) / found.count()

    @property
    def auroc(self) -> float:
        """The chance that a speaker of the cohort scores above one of the rest."""
        return self._ranking[0]

    @property
    def beats_chance(self) -> bool:
        return self._ranking[1] <= ALPHA

    @cached_property
    def _ranking(self) -> tuple[float, float]:
        from scipy.stats import mannwhitneyu

        middle = self.table.group_by("speaker", GIVEN).agg(pl.median(PROBABILITY)).drop_nulls()
        ours, theirs = (middle.filter(pl.col(GIVEN) == side)[PROBABILITY] for side in (True, False))
        test = mannwhitneyu(ours, theirs, alternative="greater")
        return float(test.statistic) / (len(ours) * len(theirs)), float(test.pvalue)

    def to_dict(self) -> dict[str, Any]:
        sides = {"bottom": True, "top": False, "unknown": None}
        return {
            "cohort": self.rule.name,
            "auroc": self.auroc,
            "beats_chance": self.beats_chance,
            "confirmed": self.share_found(True),
            "recruited": self.share_found(False),
            "speakers": {
                name: {
                    "given": self.speakers(side),
                    "in_cohort": self.speakers(side, in_cohort=True),
                }
                for name, side in sides.items()
            },
            "out": self.out,
            "relabelled": self.relabelled,
            "left_out": self.ledger.counts(),
            "ledger": self.ledger.to_list(),
            "notes": list(self.notes),
            "settings": self.settings,
            "version": fairhear.__version__,
            "format_version": FORMAT_VERSION,
        }
