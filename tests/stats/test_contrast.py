import numpy as np
import pytest
from scipy import stats

from fairhear.stats.contrast import System, contrast, gap, werr
from fairhear.stats.paired import Counts, run_reach


def speakers(random, count, factor=1.0, spread=0.2):
    """A baseline's errors, a candidate's that are `factor` times as many, and the words."""
    words = random.integers(200, 2000, count)
    rates = 0.2 * random.lognormal(0, 0.4, count)
    own = factor * random.lognormal(-(spread**2) / 2, spread, count)
    return random.poisson(words * rates), random.poisson(words * rates * own), words


def width(estimate):
    return estimate.interval[1] - estimate.interval[0]


def test_the_papers_table_5():
    inside, words = np.arange(20) < 10, np.full(20, 10_000)
    baseline = System.split(np.where(inside, 1563, 1000), words, inside)
    found = contrast(baseline, System.split(np.where(inside, 1407, 1016), words, inside))
    figures = [each.value for each in vars(found).values()]
    assert figures == pytest.approx([0.385, 0.10, -0.016, -0.178, 0.316], abs=1e-3)
    assert all(each.interval[0] < each.value < each.interval[1] for each in vars(found).values())


def test_leaving_a_speaker_out_is_what_brute_force_finds():
    errors, _, words = speakers(np.random.default_rng(0), 6)
    centre, moves = Counts.of(errors, words).log_rate()
    direct = [np.log(np.delete(errors, n).sum() / np.delete(words, n).sum()) for n in range(6)]
    assert centre + moves == pytest.approx(direct, abs=1e-3)


@pytest.mark.parametrize(("count", "dominance"), [(3, 1), (5, 1), (10, 1), (40, 1), (10, 30)])
def test_the_werr_interval_covers_the_truth(count, dominance):
    random, covered = np.random.default_rng(count), []
    for _ in range(600):
        old, new, words = (
            np.array(speakers(random, count, 0.8)) * np.r_[dominance, [1] * (count - 1)]
        )
        low, high = werr(Counts.of(old, words), Counts.of(new, words)).interval
        covered.append(low <= 0.2 <= high)
    assert np.mean(covered) > 0.94


def test_pairing_sees_a_gain_far_smaller_than_speakers_differ_by():
    old, new, words = speakers(np.random.default_rng(0), 40, 0.9, spread=0.05)
    assert 0.04 < werr(Counts.of(old, words), Counts.of(new, words)).interval[0] < 0.1


def test_equal_counts_prove_little_until_there_are_many():
    def lowest(errors):
        counts = Counts.of([errors] * 10, 1000)
        return werr(counts, counts).interval[0]

    assert lowest(2) < -0.15 < -0.01 < lowest(100) < 0


def test_no_errors_and_too_few_speakers():
    none, some = Counts.of([0] * 8, 500), Counts.of([50] * 8, 500)
    perfect = werr(some, none)
    assert (perfect.value, perfect.interval[1], perfect.interval[0] > 0.9) == (1, 1, True)
    assert werr(none, some).value is None
    two = np.arange(8) < 2
    assert vars(werr(some.only(two), none.only(two))) == {"value": 1, "interval": None}


def test_the_reach_between_runs_is_welchs():
    first, second = np.array([1.0, 1.4, 0.7]), np.array([2.0, 2.1, 1.8, 2.6])
    low, high = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert run_reach([first, second]) == pytest.approx((high - low) / 2)
    assert run_reach([first[:1], np.ones(3)]) == 0


def test_seeds_that_disagree_widen_every_interval_and_move_no_estimate():
    old, new, words = speakers(np.random.default_rng(0), 60, 0.8)
    inside = np.arange(60) < 30
    old = old * np.where(inside, 3, 1)
    luck = np.where(inside, np.array([[0.85], [1.0], [1.15]]), np.array([[1.1], [1.0], [0.9]]))
    baseline = System.split(old, words, inside)
    steady, shaky = (
        contrast(baseline, System.split(new * each, words, inside)) for each in (luck**0, luck)
    )
    assert steady == contrast(baseline, System.split(new, words, inside))
    for name, estimate in vars(steady).items():
        assert getattr(shaky, name).value == pytest.approx(estimate.value)
        assert width(getattr(shaky, name)) > 1.2 * width(estimate)


def test_a_share_of_a_gap_that_may_not_exist_has_no_interval():
    old, new, words = speakers(np.random.default_rng(0), 40)
    inside = np.arange(40) < 10
    baseline = System.split(old, words, inside)
    assert gap(baseline).interval[0] < 0 < gap(baseline).interval[1]
    found = contrast(baseline, System.split(new, words, inside))
    assert (found.gap_reduction.interval, found.gap_change.interval is None) == (None, False)


def test_what_a_speaker_gains_on_both_sides_cancels_in_the_gap():
    random = np.random.default_rng(0)
    old, own = random.integers(300, 600, (2, 30)), random.lognormal(0, 0.4, 30)
    baseline = System(*(Counts.of(side, 3000) for side in old))
    same, other = (
        System(Counts.of(old[0] * own, 3000), Counts.of(old[1] * gains, 3000))
        for gains in (own, own[::-1])
    )
    assert (
        width(contrast(baseline, same).gap_change) < width(contrast(baseline, other).gap_change) / 2
    )
