"""Simulated speakers whose error rates are known."""

import numpy as np
import polars as pl

WORDS = "one two three four five six seven eight nine ten".split()  # noqa: SIM905


def speakers(count, seed=0, **metadata):
    """A row per speaker, each with an ordinary `rate` of errors."""
    rates = 0.15 * np.random.default_rng(seed).lognormal(0, 0.25, count)
    return pl.DataFrame(
        {"speaker": [f"who{n:04}" for n in range(count)], "rate": rates, **metadata}
    )


def harder(people, condition, factor):
    rate = pl.col("rate")
    return people.with_columns(pl.when(condition).then(rate * factor).otherwise(rate).alias("rate"))


def with_voices(people, informative, seed=0):
    """Voices of 16 numbers, the first of which gives away the rate if `informative`."""
    vectors = np.random.default_rng([seed, 1]).normal(size=(people.height, 16))
    if informative:
        rates = np.log(people["rate"].to_numpy())
        vectors[:, 0] = (rates - rates.mean()) / rates.std() + 0.2 * vectors[:, 0]
    return people.with_columns(embedding=pl.Series(vectors.astype(np.float32)))


def corpus(people, each=12, seed=0):
    """`each` utterances of ten words per row of `people`, with substitutions at its rate."""
    random = np.random.default_rng([seed, 2])
    rows = people[np.repeat(np.arange(people.height), each)]
    rates = np.minimum(rows["rate"].to_numpy(), 1)
    errors = random.binomial(len(WORDS), rates)
    return rows.drop("rate").with_columns(
        id=pl.format("{}-{}", "speaker", pl.int_range(pl.len())),
        text=pl.lit(" ".join(WORDS)),
        hypothesis=pl.Series([" ".join(["wrong"] * n + WORDS[n:]) for n in errors]),
        confidence=np.clip(0.95 - rates / 2 + random.normal(0, 0.03, len(rates)), 0, 1),
    )


def named(result, name):
    return next(cohort for cohort in result.cohorts if cohort.name == name)


def of_source(result, source):
    return [cohort for cohort in result.cohorts if cohort.source == source]
