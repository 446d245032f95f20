import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from fairhear.valuation.frames.labelled import Points
from fairhear.valuation.frames.proxy import subset_accuracies, tune_k
from fairhear.valuation.shapley.recursion import majority


def points(random, size, noise, first_speaker=0):
    labels = random.integers(3, size=size).astype(np.int32)
    states = (9 * np.eye(3)[labels] + random.normal(size=(size, 3))).astype(np.float32)
    labels = np.where(random.random(size) < noise, random.integers(3, size=size), labels)
    numbers = np.arange(size, dtype=np.int32)
    return Points(states, labels.astype(np.int32), first_speaker + numbers % 20, numbers)


def test_the_accuracy_of_subsets_is_scikit_learns():
    random = np.random.default_rng(0)
    train, probes = points(random, 400, 0.3), points(random, 300, 0, first_speaker=20)
    subsets = random.random(400) < np.array([[0.1], [0.5], [1]])
    expected = [
        KNeighborsClassifier(1)
        .fit(train.states[rows], train.labels[rows])
        .score(probes.states, probes.labels)
        for rows in subsets
    ]
    assert subset_accuracies(train, subsets, probes, 1) == pytest.approx(expected)


def test_a_tied_vote_goes_to_the_nearest_and_absent_neighbours_have_none():
    labels = np.int32([[2, 0, 0, 2], [1, 0, 0, 2], [3, -1, -1, -1], [-1] * 4])
    assert majority(labels).tolist() == [2, 0, 3, -1]


def test_noisy_labels_get_a_larger_k():
    random = np.random.default_rng(0)
    clean, noisy = (points(random, 4000, noise) for noise in (0, 0.6))
    assert tune_k(clean, clean)[0] == 8 < tune_k(noisy, noisy)[0]
