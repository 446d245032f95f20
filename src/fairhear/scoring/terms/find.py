"""Finding the terms in the references once, and then each system's misses."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from fairhear.scoring.alignment import HYPOTHESIS, REFERENCE
from fairhear.scoring.choices import first_reading
from fairhear.scoring.normalize import Normalizer
from fairhear.scoring.terms import KEYWORDS
from fairhear.scoring.terms.entities import CLASSES, find_entities
from fairhear.scoring.terms.keywords import find_keywords
from fairhear.scoring.terms.spans import Spans
from fairhear.scoring.texts import map_batches, tidy
from fairhear.scoring.units import split_unspaced
from fairhear.table import ENTITIES, ENTITIES_TYPE, has_values


@dataclass(frozen=True)
class Terms:
    """Found in the usual reading of each reference, so that all systems have the same to get."""

    kinds: tuple[str, ...]
    spans: Spans
    unsaid: Sequence[str]
    """The keywords that no reference has."""

    @classmethod
    def find(
        cls, scored: pl.DataFrame, keywords: Sequence[str], normalizer: Normalizer, by_word: bool
    ) -> "Terms":
        """`by_word` leaves a script without spaces unsplit, as the score did."""

        def normalize(texts: pl.Series) -> pl.Series:
            def work(batch: pl.DataFrame) -> pl.Series:
                words = tidy(normalizer.apply(batch.to_series()))
                return words if by_word else split_unspaced(words)

            return pl.concat(map_batches(work, texts.to_frame(), parallel=normalizer.parallel))

        def spoken(texts: pl.Series) -> pl.Series:
            return first_reading(normalize(texts))

        usual, found, unsaid = spoken(scored["text"]), [], list[str]()
        if scored.schema.get("alternatives") == pl.Boolean:
            usual = tidy(scored[REFERENCE]).zip_with(scored["alternatives"].fill_null(False), usual)
        if keywords:
            spans, unsaid = find_keywords(usual, keywords, normalize)
            found.append(spans.with_columns(kind=pl.lit(KEYWORDS)))
        kinds = [KEYWORDS] if keywords else []
        if has_entities(scored):
            spans = find_entities(scored["text"], scored[ENTITIES], spoken).moved_to(usual).rows
            found.append(spans)
            kinds += [kind for kind in CLASSES if kind in spans["kind"]]
        return cls(tuple(kinds), Spans(usual, pl.concat(found, how="diagonal")), unsaid)

    def missed(self, scored: pl.DataFrame) -> pl.DataFrame:
        """`id`, `kind`, `term` and `missed` of each occurrence, for a score of the same rows."""
        spans = self.spans.moved_to(tidy(scored[REFERENCE]))
        ids, missed = scored["id"].gather(spans.rows["row"]), spans.missed_in(scored[HYPOTHESIS])
        return spans.rows["kind", "term"].with_columns(ids, missed=missed)


def has_entities(table: pl.DataFrame) -> bool:
    return table.schema.get(ENTITIES) == ENTITIES_TYPE and has_values(table, ENTITIES)
