from itertools import islice, product

import numpy as np
import pytest
import torch

from fairhear.models.cohort_input import BOTTOM, TOP, UNKNOWN, CohortInput
from fairhear.models.mel import RATE, log_mel, stacked
from fairhear.models.recognisers.rnnt import decode
from fairhear.models.transducer import PRESETS, Shape, Transducer
from fairhear.training.group_weights import GroupWeights
from fairhear.training.learners.augment import mask_spans, perturb
from fairhear.training.training_set import TrainingSet
from fairhear.training.transducer_loss import transducer_loss


def burst(hertz):
    """A second of faint noise, with a tone in its second half."""
    time = np.arange(RATE) / RATE
    noise = 1e-3 * np.random.default_rng(0).standard_normal(RATE)
    return (noise + np.sin(2 * np.pi * hertz * time) * (time > 0.5)).astype(np.float32)


def test_features_are_the_papers():
    energies = log_mel(burst(1000))
    assert energies.shape == (98, 64)
    centres = 700 * np.expm1(np.linspace(np.log1p(20 / 700), np.log1p(8000 / 700), 66)[1:-1])
    assert energies[70].argmax() == pytest.approx(np.abs(centres - 1000).argmin(), abs=1)
    np.testing.assert_array_equal(stacked(energies)[5], np.concatenate(energies[15:18]))
    np.testing.assert_allclose(log_mel(burst(1000) / 20), energies, atol=0.01)
    assert stacked(log_mel(np.zeros(5, np.float32))).shape == (1, 192)


def test_warping_moves_a_tone_as_a_change_of_frequency_would():
    class Extreme:
        def uniform(self, low, high):
            return high

    warped = perturb(log_mel(burst(2000)), 0.2, Extreme())
    expected = log_mel(burst(2000 / np.exp(0.2)))[-5].argmax()
    assert warped[-5].argmax() == pytest.approx(expected, abs=1)


def test_masks_cover_their_share():
    frames = np.ones((20_000, 1), np.float32)
    mask_spans(frames, 0.1, 10, np.random.default_rng(0))
    assert 1 - frames.mean() == pytest.approx(0.1, abs=0.02)


def test_the_paper_preset_has_its_layers():
    network = Transducer(PRESETS["paper"], ["a"], cohort="age <= 8")
    assert [(lstm.input_size, lstm.hidden_size) for lstm in network.lstms] == [
        (192 + 2, 512),
        *[(512, 512)] * 3,
    ]
    assert (network.decoder.num_layers, network.decoder.hidden_size) == (2, 512)


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_a_wide_beam_finds_the_likeliest_text(seed):
    torch.manual_seed(seed)
    network = Transducer(Shape(8, 1, 1, 1, False, 8, 1, 8), ["a", "b"]).eval()
    network.output.weight *= 6
    encoded = 2 * torch.randn(3, 8)

    def loss(units):
        predicted, _ = network.predict(torch.tensor([[0, *units]]))
        logits = network.joint(network.from_encoder(encoded)[None, :, None], predicted[:, None])
        lengths = torch.tensor([3]), torch.tensor([len(units)])
        return transducer_loss(logits, torch.tensor([units], dtype=torch.long), *lengths).item()

    units, sure = decode(network, encoded, beam=64, margin=12)
    texts = [text for length in range(6) for text in product((1, 2), repeat=length)]
    # The beam still drops a few faint alignments, which can decide a near tie.
    assert loss(units) <= min(map(loss, texts)) + 0.01
    assert len(sure) == len(units)


def test_the_cohort_input_appends_a_one_hot_or_adds_a_vector():
    frames, cohorts = torch.ones(3, 2, 4), torch.tensor([TOP, BOTTOM, UNKNOWN])
    appended = CohortInput().eval()(frames, cohorts)
    assert appended[:, 1, 4:].tolist() == [[1, 0], [0, 1], [0, 0]]
    adding = CohortInput(4).eval()
    assert adding(frames, cohorts).equal(frames)
    adding.vectors.data = torch.tensor([[1.0] * 4, [2.0] * 4])
    assert adding(frames, cohorts)[:, 0, 0].tolist() == [2, 3, 1]
    assert adding(frames).equal(frames)
    with pytest.raises(ValueError, match="from 0 to 1"):
        adding(frames, cohorts + 1)


def test_training_hides_the_cohort_now_and_then():
    torch.manual_seed(0)
    told = CohortInput(dropout=0.3)(torch.zeros(5000, 1, 0), torch.full((5000,), BOTTOM))
    assert told[:, 0, BOTTOM].mean() == pytest.approx(0.7, abs=0.03)


def test_group_weights_follow_the_loss_per_second_and_do_not_run_away():
    seconds, cohorts = np.array([9.0, 9, 2, 5]), np.array([TOP, TOP, BOTTOM, UNKNOWN])
    groups = GroupWeights(seconds, cohorts)
    groups.observe(3 * seconds, seconds, cohorts)
    weights = groups.of(cohorts)
    assert weights[:2] @ seconds[:2] == pytest.approx(weights[2] * seconds[2])
    assert weights[3] == 1
    for _ in range(3000):
        for row, rate in ((0, 1.0), (2, 1.5)):
            groups.observe(rate * seconds[[row]], seconds[[row]], cohorts[[row]])
    # At rest, each loss over (q + 0.5) is the same.
    assert groups.state[0] == pytest.approx([0.3, 0.7], abs=1e-3)


def test_each_epoch_has_every_row_once_in_batches_of_like_length():
    seconds = np.random.default_rng(0).uniform(1, 10, 500)
    examples = TrainingSet([], [], seconds, np.zeros(500, np.int64))
    first = examples.epoch(40, 0, 0)
    second = list(islice(examples.batches(40, 0), len(first), 2 * len(first)))
    for batches in (first, second):
        assert sorted(np.concatenate(batches)) == list(range(500))
        assert all(30 <= seconds[rows].sum() <= 50 for rows in batches)
        assert sum(len(rows) * seconds[rows].max() for rows in batches) < 1.15 * seconds.sum()
    assert {tuple(rows) for rows in first} != {tuple(rows) for rows in second}
