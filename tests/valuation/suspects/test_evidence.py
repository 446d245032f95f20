import numpy as np
import polars as pl
import pytest
from sklearn.kernel_ridge import KernelRidge

from fairhear.models.aligners.phones import pronounced
from fairhear.valuation.frames.labelled import Points
from fairhear.valuation.suspects.disputes import find_disputes
from fairhear.valuation.suspects.namesakes import _left_out_margins, rival_margins
from fairhear.valuation.suspects.prevalence import estimate_prevalence


def disputes_of(*pairs):
    rows = pl.DataFrame(pairs, schema=["text", "hypothesis"], orient="row").with_row_index("row")
    rows = rows.with_columns(id=pl.format("u{}", "row"))
    return find_disputes(rows, "en", pronounced, None, 0)


def test_each_run_of_edits_is_one_dispute_with_its_own_mend():
    found = disputes_of(
        ("Nothing differs here.", "nothing differs here"),
        (None, "not transcribed"),
        ("we went the park and saw a purple dog", "We went to the park, and saw a little old dog."),
        ("one two three", "something else was said"),
        ("put the kettle on", "Поставь чайник на плиту"),
    )
    assert found["row", "before", "said", "mended"].rows() == [
        (2, "we went", "", "we went to the park and saw a purple dog"),
        (2, "we went the park and saw a", "purple", "we went the park and saw a little old dog"),
        (3, "", "one two three", "something else was said"),
        (4, "", "put the kettle on", None),
    ]
    assert disputes_of(("the same", "The same.")).is_empty()


def test_homophones_habits_and_a_lost_witness_count_for_less():
    lone, homophone, lost, *habits = (
        disputes_of(
            ("she sat by the window all day", "she sat by the garden all day"),
            ("he will write to you soon", "he will right to you soon"),
            ("my aunt is at a fence in her yard", "my cat is at a garden in her boat"),
            *[(f"take the {n} parcel home", f"take the {n} garden home") for n in "ab" * 3],
        )
        .filter(pl.col("said").is_in(["window", "write", "fence", "parcel"]))["evidence"]
        .to_list()
    )
    assert lone > 2 and lone > lost + 0.5 and lone > max(habits) + 2 and homophone < 0


def test_left_out_margins_equal_refitting_without_each_row():
    random = np.random.default_rng(0)
    vectors, labels = random.normal(size=(12, 5)), np.arange(12) % 3
    unit = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    for row, margin in enumerate(_left_out_margins(vectors, labels)):
        rest = np.arange(12) != row
        scores = KernelRidge().fit(unit[rest], np.eye(3)[labels[rest]]).predict(unit[[row]])[0]
        own = labels[row]
        assert margin == pytest.approx(np.delete(scores, own).max() - scores[own], abs=1e-6)


def test_a_short_clip_that_sounds_like_another_word_stands_out():
    random, spoken = np.random.default_rng(0), np.arange(80) % 4
    states = random.normal(size=(4, 200))[spoken.repeat(6)] + random.normal(size=(480, 200))
    row = np.arange(80, dtype=np.int32).repeat(6)
    texts = pl.Series(["yes", "no", "stop", "go"])[spoken]
    texts = texts.scatter([3, 10, 20], ["yes", "no", "too long to compare"])
    margins = rival_margins(texts, Points(states, row, row, row))
    assert set(np.argsort(margins)[-2:]) == {3, 10} and margins[20] == 0
    distinct = pl.Series([f"word{number}" for number in range(80)])
    assert not rival_margins(distinct, Points(states, row, row, row)).any()


@pytest.mark.parametrize("wrong", [0, 40, 100, 300])
def test_the_planted_share_is_recovered_from_likelihood_ratios(wrong):
    # For two normal distributions 4 apart, this is the log ratio of their densities.
    scores = np.random.default_rng(0).normal(size=2000) + 4 * (np.arange(2000) < wrong)
    found = estimate_prevalence(4 * scores - 8)
    assert found.count == pytest.approx(wrong, rel=0.2, abs=3)
    assert found.interval[0] <= wrong / 2000 <= found.interval[1]
    assert found.looks_clean == (wrong == 0)


def test_a_few_right_transcripts_do_not_make_a_corpus_clean():
    assert not estimate_prevalence(np.full(30, -5.0)).looks_clean
