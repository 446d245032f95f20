import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor

from fairhear.stats.adjust import fit_conditions
from fairhear.stats.summary import gini, holm


def test_holm_steps_down():
    assert holm([0.01, 0.04, 0.03], [1, 1, 1]) == pytest.approx([0.03, 0.06, 0.06])
    assert holm([0.02, 0.02], [3, 1]) == pytest.approx([0.02 * 4 / 3] * 2)


def test_gini_is_half_the_relative_mean_difference():
    rates = np.random.default_rng(0).random(30)
    assert gini(rates) == pytest.approx(np.abs(rates[:, None] - rates).mean() / rates.mean() / 2)
    assert gini(np.zeros(5)) is None


def test_the_fit_equals_poisson_regression():
    random = np.random.default_rng(0)
    levels = np.array([(a, b) for a in range(4) for b in range(3)])
    exposure = random.uniform(50, 500, (2, 12))
    events = random.poisson(exposure * random.uniform(0.05, 0.4, (2, 12))).astype(float)
    expected = exposure @ fit_conditions(levels, events, exposure).difficulty
    ours = events.sum(axis=1) / expected

    factors = np.c_[np.eye(4)[levels[:, 0], 1:], np.eye(3)[levels[:, 1], 1:]]
    design = np.c_[np.repeat([0, 1], 12), np.tile(factors, (2, 1))]
    model = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10)
    model.fit(design, (events / exposure).ravel(), exposure.ravel())
    assert np.log(ours[1] / ours[0]) == pytest.approx(model.coef_[0], abs=1e-5)


def test_a_condition_that_names_the_cohort_cannot_be_adjusted_for():
    exposure = np.array([[100.0, 0], [0, 100]])
    assert fit_conditions(np.array([[0], [1]]), exposure * [0.1, 0.3], exposure) is None
