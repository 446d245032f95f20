import numpy as np
import polars as pl
import pytest
from simulated import corpus, of_source, speakers, with_voices
from sklearn.linear_model import Ridge as PeerRidge

import fairhear
from fairhear.cohorts.searches.voice_methods import _PENALTIES, Ridge, speaker_metric


def voiced(count, seed=0, informative=True):
    people = speakers(count, seed).with_columns(pl.col("rate") ** 2 / 0.15)
    return corpus(with_voices(people, informative, seed), seed=seed)


def voice_cohort(table, **options):
    return of_source(fairhear.audit(table, normalize="none", **options), "voices")[0]


@pytest.mark.parametrize("shape", [(40, 90), (90, 12)])
def test_ridge_equals_scikit_learns_at_one_of_its_penalties(shape):
    random = np.random.default_rng(0)
    vectors = random.normal(size=shape).astype(np.float32)
    outcome = (vectors[:, :5].sum(axis=1) + random.normal(size=shape[0])).astype(np.float32)
    spread = vectors.std(axis=0)
    scale = (spread + 0.1 * np.median(spread)) * np.sqrt(shape[1])
    ours = Ridge(vectors, 0.1, 0, None).regions(outcome[:, None])[0][1] * scale
    peers = [PeerRidge(penalty).fit(vectors / scale, outcome) for penalty in _PENALTIES]
    assert any(np.allclose(ours, peer.coef_, atol=2e-3) for peer in peers)


def test_hard_voices_are_found_on_held_out_speakers():
    result = fairhear.audit(voiced(200))
    cohort = of_source(result, "voices")[0]
    assert (cohort.verdict, cohort.held_out) == ("worse", True)
    assert cohort.gap > 0.8
    assert 0.07 <= cohort.share <= 0.13
    ridge, held_out, flattered = result.methods
    assert ridge.gap > held_out.gap
    assert flattered.gap > held_out.gap


def test_the_seed_does_not_move_the_cohort():
    first, second = (voice_cohort(voiced(100), seed=seed).member for seed in (0, 1))
    assert first.any() and first.equals(second)


def test_what_varies_within_speakers_is_discounted():
    random = np.random.default_rng(0)
    turn = np.linalg.qr(random.normal(size=(60, 60)))[0]
    difficulty = random.normal(size=540)
    # Half of the directions hold only the words, and those are the loudest.
    words = np.r_[np.full(30, 0.3), np.full(30, 5.0)]
    vectors = random.normal(size=(540, 60)) * words
    vectors[:, 0] += difficulty
    vectors, departures = np.float32(vectors @ turn), random.normal(size=(999, 60)) * words @ turn

    def correlation(metric):
        ridge = Ridge(vectors[:40], 0.1, 0, metric)
        weights = ridge.regions(np.float32(difficulty[:40, None]))[0][1]
        return np.corrcoef(vectors[40:] @ weights, difficulty[40:])[0, 1]

    metric = speaker_metric(vectors, np.float32(departures))
    assert correlation(metric) > correlation(None) + 0.05


def test_the_papers_rule_is_a_named_method():
    people = speakers(300, cluster=np.arange(300) % 50)
    centres = np.random.default_rng(0).normal(size=(50, 16)) * 20
    people = people.with_columns(
        rate=pl.col("rate") * pl.when(pl.col("cluster") < 5).then(3).otherwise(1),
        embedding=pl.Series(
            centres[people["cluster"]] + with_voices(people, False)["embedding"].to_numpy()
        ),
    )
    table = corpus(people)
    cohort = voice_cohort(table.drop("cluster"), voice_method="kmeans")
    assert cohort.verdict == "worse"
    assert cohort.member.to_list() == (table["cluster"] < 5).to_list()


@pytest.mark.parametrize("method", ["ridge", "kmeans"])
def test_a_speakers_own_outcome_never_moves_their_membership(method):
    table = voiced(60)
    before = voice_cohort(table, voice_method=method).member
    for speaker in (table["speaker"].filter(side)[0] for side in (before, ~before)):
        theirs = table["speaker"] == speaker
        for hypothesis, confidence in ((pl.lit("no"), 0.01), (pl.col("text"), 1.0)):
            changed = table.with_columns(
                hypothesis=pl.when(theirs).then(hypothesis).otherwise("hypothesis"),
                confidence=pl.when(theirs).then(confidence).otherwise("confidence"),
            )
            after = voice_cohort(changed, voice_method=method).member
            assert after.filter(theirs).equals(before.filter(theirs))


def test_voices_that_say_nothing_raise_few_false_alarms():
    cohorts = [voice_cohort(voiced(80, seed, False), seed=seed) for seed in range(50)]
    assert sum(cohort.verdict == "worse" for cohort in cohorts) <= 5
    assert not any(cohort.verdict == "better" for cohort in cohorts)


def test_speakers_without_a_vector_are_unknown():
    table = voiced(100)
    table = table.with_columns(pl.when(pl.col("speaker") >= "who0010").then("embedding"))
    assert voice_cohort(table).unknown_share == pytest.approx(0.1)


def test_identical_vectors_find_nothing():
    table = voiced(40).with_columns(embedding=pl.Series(np.ones((480, 4), np.float32)))
    assert voice_cohort(table).verdict == "too few speakers"


def test_too_few_speakers_for_a_search_is_said():
    result = fairhear.audit(voiced(12))
    assert not result.cohorts
    assert "needs 30 speakers" in result.notes[0]
