import numpy as np
import polars as pl
import pytest
from safetensors.numpy import save_file

from fairhear.commands.classify.classifier import Voices
from fairhear.commands.fix.cohort import MEMBER
from fairhear.commands.fix.holding_out import hold_out
from fairhear.commands.fix.routing import cohort_voice, familiar_speech, harmless
from fairhear.commands.fix.wrong_transcripts import plainly_wrong
from fairhear.models.router import BaseOutputs, Router

LOOP = "No, " + "no, " * 20


def people(count, each=3):
    numbers = np.repeat(np.arange(count), each)
    ids, speakers = [f"u{n}" for n in range(len(numbers))], [f"s{n}" for n in numbers]
    return pl.DataFrame({"id": ids, "speaker": speakers, "number": numbers})


def test_whole_speakers_are_held_out_from_each_side_whatever_the_order():
    table = people(40).with_columns(inside=pl.col("number") < 8)
    kept, held = hold_out(table, table["inside"], 0.25, 3, seed=1)
    assert not set(kept["speaker"]) & set(held["speaker"])
    assert held.unique("speaker")["inside"].value_counts(sort=True).rows() == [
        (False, 8),
        (True, 3),
    ]
    backwards = table.reverse()
    assert set(hold_out(backwards, backwards["inside"], 0.25, 3, seed=1)[1]["id"]) == set(
        held["id"]
    )


def test_respelled_speakers_and_speakers_of_one_call_are_not_parted():
    respelled = people(12).with_columns(
        speaker=pl.when(pl.row_index() % 3 == 0)
        .then(pl.col("speaker").str.to_uppercase())
        .otherwise("speaker")
    )
    calls = people(60).with_columns(recording_id=pl.format("call{}", pl.col("number") // 2))
    for table, column in ((respelled, "number"), (calls, "recording_id")):
        kept, held = hold_out(table, None, 0.5, 1, seed=0)
        assert held.height == kept.height and not set(kept[column]) & set(held[column])


def test_only_a_sure_mismatch_from_a_voice_that_is_understood_is_plainly_wrong():
    random = np.random.default_rng(0)

    def sentence(words=5):
        return " ".join("".join(random.choice(list("bcdfgklmnprstv"), 5)) for _ in range(words))

    table = people(10, each=10).with_columns((pl.col("number") == 0).alias(MEMBER))
    texts = [sentence() for _ in range(100)]
    heard, sure = list(texts), np.linspace(0.7, 0.9, 100)
    unrelated = "aaaaa eeeee iiiii ooooo uuuuu"
    # A voice that the model fails with confidence, a swap, a guess, and a word misheard.
    heard[:10], sure[:10] = [unrelated] * 10, 0.99
    heard[20], sure[20] = unrelated, 0.99
    heard[30], sure[30] = unrelated, 0.3
    texts[40], heard[40], sure[40] = "five", "oath", 0.99
    rows = table.with_columns(text=pl.Series(texts), hypothesis=pl.Series(heard), confidence=sure)
    assert plainly_wrong(rows, "lower", "en").rows["id"].to_list() == ["u20"]


def voices(random, centre, speakers, each=10):
    own = np.repeat(random.normal(0, 0.1, (speakers, 16)), each, axis=0)
    return np.pad(centre, (0, 16 - len(centre))) + own + random.normal(0, 0.1, own.shape)


def outputs(vectors, seconds=5.0, text="Hello there.", confidence=0.8):
    count = len(vectors)
    texts = pl.Series([text] * count)
    return BaseOutputs(vectors, np.full(count, seconds), texts, np.full(count, confidence))


def test_the_router_takes_new_speakers_of_the_cohort_and_no_speech_from_elsewhere():
    random = np.random.default_rng(0)
    cohort, others, elsewhere = [3, 1, 0], [3, -1, 0], [3, 2, 2]
    vectors = np.vstack([voices(random, cohort, 20), voices(random, others, 20)])
    inside = np.arange(400) < 200
    known = Voices(vectors, np.arange(400) // 10, inside, np.ones(400, bool), per_speaker=False)
    centres, least, trusted = familiar_speech(known, 0)
    router = Router(*cohort_voice(known, 0), centres, least, 10, trusted)

    def taken(centre, **heard):
        return router.takes(outputs(voices(random, centre, 50), **heard)).mean()

    assert taken(cohort) > 0.9 and taken(others) == 0
    # By voice alone, it would be more surely the cohort's than the cohort itself.
    assert (voices(random, elsewhere, 50) @ router.weights > router.threshold).all()
    assert taken(elsewhere) == 0 and taken(cohort, seconds=11.0) == 0
    assert taken(elsewhere, text=LOOP) == 1


def test_one_odd_speaker_of_the_cohort_does_not_let_everyone_else_in():
    random = np.random.default_rng(0)
    cohort, others = voices(random, [3, 1], 19), voices(random, [3, -1], 20)
    vectors = np.vstack([cohort, voices(random, [3, -1.5], 1), others])
    known = Voices(vectors, np.arange(400) // 10, np.arange(400) < 200, np.ones(400, bool), False)
    weights, threshold = cohort_voice(known, 0)
    assert (cohort @ weights >= threshold).all() and (others @ weights >= threshold).mean() < 0.6


def test_at_the_edge_of_the_training_speech_the_new_weights_must_be_the_surer():
    router = Router(np.zeros(4), 0, np.array([[1.0, 0]]), 0.5, 10, 0.9, least_rise=0.05)
    near, edge = np.array([[1.0, 0.1, 0, 0]]), np.array([[1.0, 1, 0, 0]])

    def keeps(vectors, confidence, text="Hello."):
        assert router.takes(outputs(vectors))
        return router.keeps(outputs(vectors), pl.Series([text]), np.array([confidence]))

    assert keeps(near, 0.1) and keeps(edge, 0.9)
    assert not keeps(edge, 0.82) and not keeps(near, 0.99, LOOP)
    assert router.keeps(outputs(edge, text=LOOP), pl.Series(["Hello."]), np.array([0.1]))


def test_a_router_of_version_1_still_trusts_every_clip_that_it_takes(tmp_path):
    arrays = {"weights": np.zeros(4), "threshold": 0, "centres": [[1, 0]], "least_likeness": 0.5}
    stored = {name: np.array(each, float) for name, each in (arrays | {"longest": 10}).items()}
    save_file(stored, tmp_path / "router")
    edge = outputs(np.array([[1.0, 1, 0, 0]]))
    assert Router.load(tmp_path / "router").keeps(edge, pl.Series(["Hello."]), np.array([0.1]))


@pytest.mark.parametrize(
    ("harm", "taken"),
    [([9, -1, 2, -1], 3), ([9, 3, -1, -1], 3), ([9, 4, -1, -1], 2), ([0, 5, 5, 5], 0)],
)
def test_the_threshold_rises_only_as_far_as_harm_to_everyone_else_demands(harm, taken):
    scores = np.array([-1.0, 1, 2, 3])
    assert (scores >= harmless(0, scores, np.array(harm), allowed=1)).sum() == taken
