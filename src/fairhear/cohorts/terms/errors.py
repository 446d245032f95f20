"""Each system's misses in each row, and their rates with intervals."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import Measure, as_count, split
from fairhear.cohorts.terms.rates import TermRate, TermRates
from fairhear.cohorts.units import Units
from fairhear.errors import counted, first_few
from fairhear.notes import Note
from fairhear.scoring.alignment import REFERENCE
from fairhear.scoring.normalize import Normalizer
from fairhear.scoring.result import Score
from fairhear.scoring.terms import KEYWORDS
from fairhear.scoring.terms.find import Terms, has_entities
from fairhear.stats.proportion import share_interval
from fairhear.stats.ratio import Estimate, compare_rates
from fairhear.table import ENTITIES, columns_among

_MOST_LISTED = 10


@dataclass(frozen=True, eq=False)
class TermErrors:
    """One system's misses over each kind's occurrences, in the rows of a corpus."""

    measures: dict[str, Measure] = field(default_factory=dict)
    most_missed: dict[str, tuple[dict[str, Any], ...]] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

    @classmethod
    def mean(cls, systems: Sequence["TermErrors"]) -> "TermErrors":
        kinds = systems[0].measures
        return cls({kind: Measure.mean([s.measures[kind] for s in systems]) for kind in kinds})

    def overall(self) -> TermRates:
        rates = self.within(None).by_kind.items()
        return TermRates({k: replace(rate, most_missed=self.most_missed[k]) for k, rate in rates})

    def within(self, rows: Mask | None, own: Collection[str] = ()) -> TermRates:
        """`own` names the columns that chose the rows."""
        rates = {}
        for kind, misses in self.measures.items():
            used = misses.known if rows is None else misses.known & rows
            counts = as_count(misses.exposure[used].sum()), as_count(misses.events[used].sum())
            rates[kind] = TermRate(*counts, misses.interval(used, own, share_interval))
        return TermRates(rates)

    def against_rest(self, member: pl.Series, own: Collection[str], seed: int) -> TermRates:
        test, measures = partial(compare_rates, seed=seed), self.measures.items()
        gaps = {kind: Estimate.of(each.compare(member, own, test)) for kind, each in measures}
        return self.within(split(member)[0], own).against("gap", gaps)

    @property
    def columns(self) -> list[pl.Series]:
        """For a table of the utterances."""
        return [
            pl.Series(f"{kind}_{name}", counts).cast(pl.Int64)
            for kind, each in self.measures.items()
            for name, counts in (("occurrences", each.exposure), ("errors", each.events))
        ]


def count_term_errors(
    scores: Sequence[Score],
    corpus: pl.DataFrame,
    keywords: Sequence[str],
    normalizer: Normalizer,
    units: Units | None = None,
) -> list[TermErrors]:
    """For scores of the same rows of the corpus, in the same order."""
    if not (keywords or has_entities(corpus)):
        return [TermErrors()] * len(scores)
    first = scores[0]
    about = corpus[columns_among(corpus, "id", "text", "alternatives", ENTITIES)]
    scored = first.table["id", REFERENCE].join(about, on="id", how="left", maintain_order="left")
    terms = Terms.find(scored, keywords, normalizer, by_word=first.settings.unit == "word")
    units, notes = units or Units.of(corpus), tuple(_unsaid(terms, keywords))
    found = []
    for score in scores:
        missed, measures, listed = terms.missed(score.table), {}, {}
        for kind in terms.kinds:
            own = missed.filter(kind=kind)
            totals = {"occurrences": pl.len(), "errors": pl.sum("missed")}
            rows = own.group_by("id").agg(**totals)
            rows = corpus[["id"]].join(rows, on="id", how="left", maintain_order="left")
            measures[kind] = Measure.of(units, rows["errors"], rows["occurrences"])
            each = own.group_by("term").agg(**totals).filter(pl.col("errors") > 0)
            each = each.sort("errors", "term", descending=[True, False])
            listed[kind] = tuple(each.head(_MOST_LISTED).to_dicts())
        found.append(TermErrors(measures, listed, notes))
    return found


def _unsaid(terms: Terms, keywords: Sequence[str]) -> Iterator[Note]:
    total = counted(len(keywords), "keyword")
    if keywords and KEYWORDS not in terms.spans.rows["kind"]:
        yield Note(
            "no-keyword-occurs",
            f"The references have none of the {total}. A term is "
            "matched as whole words, after --normalize, and each needs a line of its own.",
        )
    elif terms.unsaid:
        text = f"The references lack {len(terms.unsaid):,} of the {total}"
        yield Note("keywords-absent", f"{text}: {first_few(terms.unsaid)}.", f"{text}.")
