"""Training the cohort classifier on a corpus."""

import numpy as np
import polars as pl

from fairhear.cohorts.embeddings import Embedder
from fairhear.cohorts.evidence import split
from fairhear.cohorts.files import hash_speakers
from fairhear.cohorts.rules import ClassifierRule
from fairhear.commands.classify.classifier import Voices, train
from fairhear.commands.classify.options import ClassifyOptions
from fairhear.commands.classify.result import PROBABILITY
from fairhear.errors import InputError, counted
from fairhear.ledger import Ledger
from fairhear.stats.ratio import FEWEST_SPEAKERS
from fairhear.table import speaker_numbers

_MOST_ON_BOTH_SIDES = 0.1


def require_speakers(table: pl.DataFrame, given: pl.Series, name: str) -> None:
    sizes = [table["speaker"].filter(given == side).n_unique() for side in (True, False)]
    if min(sizes) < FEWEST_SPEAKERS:
        raise InputError(
            f"A classifier needs {FEWEST_SPEAKERS} speakers with a voice in the cohort, and as "
            f"many outside it. {name} has {counted(sizes[0], 'speaker')} against {sizes[1]:,}. "
            "Check the cohort."
        )


def unit_for(table: pl.DataFrame, given: pl.Series) -> str:
    """Speakers, unless the cohort is about something that changes between their utterances."""
    sides = pl.DataFrame({"speaker": table["speaker"], "side": given}).drop_nulls().unique()
    on_both = sides["speaker"].is_duplicated().sum() / 2
    fewest = min(sides["side"].unique_counts())
    return "utterance" if on_both > _MOST_ON_BOTH_SIDES * fewest else "speaker"


def learn(
    table: pl.DataFrame, given: pl.Series, name: str, embedder: Embedder, options: ClassifyOptions
) -> tuple[ClassifierRule, pl.Series, Ledger]:
    """The rule, each row's probability without its speaker's label, and the voiceless rows."""
    embeddings, ledger = embedder.embed(table, options.device)
    vectors = embeddings.to_numpy()
    heard = np.isfinite(vectors).all(axis=1) & embeddings.is_not_null().to_numpy()
    voiceless = ledger.drop_from(table.filter(~heard))
    ledger += Ledger.of(voiceless["id"], "no voice vector")
    require_speakers(table.filter(heard), given.filter(heard), name)

    inside, outside = split(given)
    voices = Voices(
        vectors, speaker_numbers(table), inside, inside | outside, options.per == "speaker"
    )
    model, held_out = train(voices.rows(heard), options.noisy, options.seed)
    chances = pl.Series(PROBABILITY, [None] * table.height, pl.Float64)
    chances = chances.scatter(np.flatnonzero(heard), held_out)
    if options.per == "speaker":
        # An unreadable clip takes its speaker's probability, as it would from the rule.
        rows = pl.DataFrame([table["speaker"], chances])
        chances = rows.select(pl.max(PROBABILITY).over("speaker")).to_series()
    taught = frozenset(hash_speakers(table.filter(heard & voices.labelled))["hash"])
    rule = ClassifierRule(
        f"sounds like {name}",
        embedder,
        model.weights,
        model.offset,
        float(options.threshold),
        options.per,
        found_on=taught,
    )
    return rule, chances, ledger
