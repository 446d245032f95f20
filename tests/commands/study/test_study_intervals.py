import numpy as np
import polars as pl
import pytest

import fairhear
from fairhear.cohorts.rules import SqlRule
from fairhear.commands.study.comparison import compare_arms
from fairhear.commands.study.plan import Data, Plan, Split

YOUNG, WORDS = "age <= 8", ["word"] * 10
NUMBER = pl.int_range(900)
ROWS = pl.select(
    id=pl.format("u{}", NUMBER),
    speaker=pl.format("s{}", NUMBER // 10),
    text=pl.lit(" ".join(WORDS)),
    age=pl.when(NUMBER // 10 % 3 == 0).then(7).otherwise(30),
)


def young_werr(old_rates, new_rates, folds=None):
    """The rates are those of the young under each seed."""
    random, heard = np.random.default_rng(0), []
    tests = dict(enumerate(ROWS.iter_slices(300) if folds else [ROWS] * len(old_rates)))
    for arm, rates in (("old", old_rates), ("new", new_rates)):
        for seed, rows in tests.items():
            wrong = random.binomial(10, np.where(rows["age"] <= 8, rates[seed], 0.1))
            texts = pl.Series([" ".join(WORDS[count:]) for count in wrong])
            heard.append(rows.select("id", hypothesis=texts, arm=pl.lit(arm), seed=seed))
    plan = Plan(Data(""), (), {}, split=Split(folds=folds))
    result, _ = compare_arms(plan, SqlRule(YOUNG), tests, pl.concat(heard))
    bottom = result.candidates[0].cohorts[0].bottom
    assert bottom.speakers == 30
    return bottom.werr, heard


@pytest.mark.parametrize("folds", [None, 3])
def test_one_lucky_seed_is_not_shown_as_a_gain(folds):
    steady, lucky = (
        young_werr([0.3] * 3, new, folds)[0] for new in ([0.2] * 3, [0.05, 0.27, 0.28])
    )
    assert [steady.value, lucky.value] == pytest.approx([1 / 3, 1 / 3], abs=0.06)
    assert steady.interval[0] > 0
    assert lucky.interval[0] < 0


def test_a_hard_fold_is_not_taken_for_bad_luck():
    werr, _ = young_werr([0.2, 0.4, 0.8], [0.1, 0.2, 0.4], folds=3)
    assert 0.2 < werr.interval[0] < 0.5 < werr.interval[1]


def test_with_one_seed_a_study_says_what_compare_says():
    werr, heard = young_werr([0.3], [0.2])
    compared = fairhear.compare(ROWS, hyp=[h["id", "hypothesis"] for h in heard], cohort=YOUNG)
    assert compared.candidates[0].cohorts[0].bottom.werr == werr
