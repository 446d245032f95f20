from itertools import groupby, product

import numpy as np
import pytest
import torch
from support import SYNTHETIC

import fairhear
from fairhear.audio.clips import clips
from fairhear.models.aligners.alignment import NO_PRONUNCIATION, NOT_ALIGNED
from fairhear.models.aligners.ctc import align_tokens, ctc_loss
from fairhear.models.aligners.phones import align_phones


def emissions(seed, frames):
    return np.log(np.random.default_rng(seed).dirichlet(np.ones(3), frames)).astype(np.float32)


@pytest.mark.parametrize("tokens", [[1], [1, 2], [1, 1], [2, 1, 2], []])
def test_ctc_loss_equals_torchs(tokens):
    scores = emissions(0, 9)
    target = torch.tensor(tokens, dtype=torch.long)
    peer = torch.nn.functional.ctc_loss(
        torch.tensor(scores), target, (9,), (len(tokens),), reduction="sum"
    )
    assert ctc_loss(scores, tokens, 0) == pytest.approx(peer.item(), rel=1e-5)


@pytest.mark.parametrize(("seed", "tokens"), list(product(range(3), [[1, 2], [1, 1], [2, 1, 2]])))
def test_alignment_is_the_best_of_all_paths(seed, tokens):
    scores = emissions(seed, 6)
    paths = (p for p in product(range(3), repeat=6) if [t for t, _ in groupby(p) if t] == tokens)
    best = max(paths, key=lambda path: scores[range(6), path].sum())
    names = np.array(["SIL", "a", "b"])
    # Frames a second apart, so that no token is carried into the blanks after it.
    aligned = align_tokens(scores, np.arange(6.0), tokens, names[tokens], 0)
    assert aligned.labels.tolist() == names[list(best)].tolist()


def test_a_token_lasts_until_the_next_or_a_pause():
    spikes = np.log(np.eye(3)[[0, 1, 0, 2, 0, 0, 0, 0]] + 1e-6)
    aligned = align_tokens(spikes, np.arange(8) / 10, [1, 2], ["a", "b"], 0)
    assert aligned.labels.tolist() == ["SIL", "a", "a", "b", "b", "b", "SIL", "SIL"]


def test_a_double_letter_does_not_fit_two_frames():
    assert (
        align_tokens(emissions(0, 2), np.arange(2.0), [1, 1], ["l", "l"], 0).failure == NOT_ALIGNED
    )
    assert ctc_loss(emissions(0, 2), [1, 1], 0) == np.inf


@pytest.fixture(scope="module")
def spoken():
    table = fairhear.read(SYNTHETIC / "synthetic.csv", where="text LIKE 'please open the%'")[:2]
    return [clip.load() for clip in clips(table)], table["text"]


def test_phones_follow_the_transcript_and_the_time_of_the_speech(spoken):
    (samples, _), texts = spoken
    plain = align_phones(samples, texts[0])
    late = align_phones(np.r_[np.zeros(16000, np.float32), samples], texts[0])
    assert [label for label in plain.labels if label != "SIL"][:5] == ["P", "L", "IY", "Z", "OW"]
    start, later = (each.starts[each.labels == "OW"][0] for each in (plain, late))
    assert later - start == pytest.approx(1, abs=0.06)


def test_phones_do_not_depend_on_the_clip_before(spoken):
    (one, other), texts = spoken
    first = align_phones(one, texts[0])
    align_phones(other * 0.01, texts[1])
    assert align_phones(one, texts[0]).starts.tolist() == first.starts.tolist()


def test_what_cannot_be_aligned_says_why(spoken):
    (samples, _), texts = spoken
    unknown = align_phones(samples, "please zxqv")
    assert (unknown.failure, unknown.detail) == (NO_PRONUNCIATION, "zxqv")
    assert align_phones(samples[:3000], texts[0]).failure == NOT_ALIGNED
    assert not align_phones(samples, texts[0]).failure
