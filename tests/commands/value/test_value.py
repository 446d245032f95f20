import json

import numpy as np
import polars as pl
import pytest
from sklearn.neighbors import NearestNeighbors
from support import CORPORA, SYNTHETIC, WAV2VEC2, needs_corpora
from tiny_models import save_model

import fairhear
from fairhear import InputError
from fairhear.models.aligners.alignment import NO_PRONUNCIATION, NO_SPELLING, NOT_ALIGNED
from fairhear.models.source import Model, find_model
from fairhear.valuation.frames.extraction import FrameExtractor
from fairhear.valuation.shapley.exact import ExactGame


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"), "HubertForCTC")


@pytest.fixture(scope="module")
def table():
    return fairhear.read(SYNTHETIC / "synthetic.csv")[:16]


def test_values_are_those_of_knn_shapley_on_the_labelled_frames(table, model, tmp_path):
    result = fairhear.value(table[:12], validation=table[12:], model=model, k=8, out=tmp_path)
    framing = FrameExtractor("phones", model=Model(find_model(model)), layer=2)
    train, valid = (
        framing.frames(rows, "", tmp_path / rows["id"][0]).points
        for rows in (table[:12], table[12:])
    )
    expected = fairhear.knn_shapley(train.states, train.labels, valid.states, valid.labels)
    frames, utterances = (
        pl.read_parquet(tmp_path / f"{n}.parquet") for n in ("frames", "utterances")
    )
    assert frames.columns == ["id", "time", "label", "value"]
    np.testing.assert_allclose(frames["value"], expected, atol=1e-15)
    np.testing.assert_allclose(utterances["value"], np.bincount(train.row, expected))
    np.testing.assert_allclose(utterances["mean_value"], utterances["value"] / utterances["frames"])

    nearest = NearestNeighbors(n_neighbors=8).fit(train.states).kneighbors(valid.states)[1]
    utility = np.mean(train.labels[nearest] == valid.labels[:, None])
    assert utterances["value"].sum() == pytest.approx(utility, abs=1e-3)
    assert json.loads((tmp_path / "result.json").read_text()) == result.to_dict()


def test_without_validation_frames_are_valued_against_other_speakers(table, model):
    one, other = table[:4], table[4:8]
    together = fairhear.value(table[:8], model=model, k=8).frames
    apart = [
        fairhear.value(a, validation=b, model=model, k=8).frames
        for a, b in ((one, other), (other, one))
    ]
    np.testing.assert_allclose(together["value"], pl.concat(apart)["value"], atol=1e-12)
    assert fairhear.value(table, model=model, validation_frames=300).checks.height == 300
    with pytest.raises(InputError, match="one speaker"):
        fairhear.value(one, model=model)


def test_a_speaker_on_both_sides_is_named_and_never_their_own_neighbour(table, model):
    result = fairhear.value(table[:12], validation=table[8:12], model=model)
    assert result.shared_speakers == ("synthetic02",)
    assert result.utterances["value"].is_null().to_list() == [False] * 8 + [True] * 4
    assert result.ledger.rows["id"].equals(table["id"][8:12])


def test_a_second_run_values_nothing_again_but_a_new_transcript_does(table, model, monkeypatch):
    first = fairhear.value(table, model=model)
    changed = table.with_columns(table["text"].clone().scatter(0, "the window"))
    assert not fairhear.value(changed, model=model).frames.equals(first.frames)
    monkeypatch.delattr(ExactGame, "tally")
    assert fairhear.value(table, model=model).frames.equals(first.frames)


@pytest.mark.parametrize(
    ("labels", "reason"), [("phones", NO_PRONUNCIATION), ("tokens", NO_SPELLING)]
)
def test_every_utterance_keeps_its_row(table, model, labels, reason):
    texts = table["text"].clone().scatter([0, 1, 2], ["the жук", "window " * 60, None])
    broken = table.with_columns(texts, table["audio"].clone().scatter(3, "/absent.wav"))
    result = fairhear.value(broken, model=model, labels=labels)
    rows = result.utterances
    assert rows["id"].equals(table["id"])
    assert rows["left_out"][:3].to_list() == [reason, NOT_ALIGNED, "not transcribed"]
    assert rows["value"].is_null().to_list() == [True] * 4 + [False] * 12
    assert result.suspects["id"][0] == table["id"][1]
    assert len(result.ledger) == 4


def test_another_language_is_labelled_with_the_models_tokens(table, model):
    result = fairhear.value(table, model=model, language="fr")
    assert set(result.frames["label"]) == {*"".join(table["text"]).replace(" ", "|"), "SIL"}


def test_token_labels_name_the_doubtful_word_too(table, model):
    rows = fairhear.value(table, model=model, labels="tokens").utterances
    assert all(word in text.split() for word, text in zip(rows["word"], table["text"], strict=True))


def test_a_lexicon_gives_a_new_word_its_phones(table, model, tmp_path):
    (tmp_path / "words.txt").write_text("ZWINDOH  Z W IH1 N D OW0\n")
    changed = table.with_columns(table["text"].clone().scatter(0, "the zwindoh"))
    result = fairhear.value(changed, model=model, lexicon=tmp_path / "words.txt")
    labels = result.frames.filter(id=table["id"][0])["label"].unique(maintain_order=True)
    assert [label for label in labels if label != "SIL"][2:] == ["Z", "W", "IH", "N", "D", "OW"]


def test_a_witness_names_the_word_that_it_heard_otherwise(table, model, tmp_path):
    heard = table["text"].str.to_titlecase()
    first, *rest = table["text"][5].split()
    changed = table.with_columns(
        table["text"].clone().scatter(5, " ".join(["elephant", *rest])), hypothesis=heard
    )
    result = fairhear.value(changed, model=model, witness="hypothesis", figures=False, out=tmp_path)
    assert first != "elephant" and result.wrong is None
    assert result.suspects["id", "word"].row(0) == (table["id"][5], "elephant")
    assert pl.read_parquet(tmp_path / "utterances.parquet")["heard"].equals(heard)
    assert "suggestion" in pl.read_csv(tmp_path / "review.csv").columns
    with pytest.raises(InputError, match="--column hypothesis=NAME"):
        fairhear.value(table, model=model, witness="hypothesis")


def test_a_function_can_be_the_witness(table, model):
    result = fairhear.value(table, model=model, witness=lambda clips: ["hello"] * len(clips))
    assert result.settings["witness"] and result.utterances["suspicion"].count() == table.height


@pytest.mark.slow
def test_whispers_encoder_gives_states_too(table):
    result = fairhear.value(table[:8], model="openai/whisper-tiny", layer=1)
    assert (result.valued, result.utterances["ctc_loss"].count()) == (8, 0)
    assert result.frames.height == pytest.approx(3600 * result.hours / 0.02, abs=8)


@pytest.mark.slow
def test_a_pool_is_labelled_by_the_teacher_and_valued_for_a_cohort(table, model):
    pool = table[:8].select("id", "speaker", "audio")
    options = {"validation": table[8:], "for_cohort": f"speaker = '{table['speaker'][8]}'"}
    result = fairhear.value(pool, teacher=WAV2VEC2, model=model, labels="tokens", **options)
    assert result.utterances["cohort_value"].count() == 8
    assert "The teacher made 8 transcripts" in result.notes[0]
    with pytest.raises(InputError, match="give a --teacher"):
        fairhear.value(pool, model=model, **options)


def test_only_examples_put_voices_and_ids_in_the_report(table, model, tmp_path):
    options = {"model": model, "for_cohort": f"speaker = '{table['speaker'][0]}'", "out": tmp_path}
    for examples in (False, True):
        fairhear.value(table, examples=examples, figures=False, **options)
        page = (tmp_path / "report.html").read_text()
        assert (page.count("<audio"), "synthetic0" in page) == (3 * examples, examples)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": 4}, "layers 0 to 3"),
        ({"k": 0}, "whole number"),
        ({"language": "fr", "labels": "phones"}, "English only"),
        ({"language": "fr", "model": None}, "default model is English"),
    ],
)
def test_bad_options_are_named(table, model, options, message):
    with pytest.raises(InputError, match=message):
        fairhear.value(table, **{"model": model} | options)


@pytest.mark.slow
@needs_corpora
def test_on_an4_the_proxy_is_accurate_and_swapped_transcripts_come_first():
    train = fairhear.read(CORPORA / "an4" / "train")[::14]
    swapped = [5, 25, 45]
    texts = train["text"].clone().scatter(swapped, train["text"].gather([n + 1 for n in swapped]))
    valid = fairhear.read(CORPORA / "an4" / "test")[::8]
    result = fairhear.value(train.with_columns(texts), validation=valid)
    assert result.proxy_accuracy > 0.78
    assert set(train["id"].gather(swapped)) <= set(result.suspects["id"][:5])
    assert 2 <= result.wrong.count <= 5 and not result.wrong.looks_clean
    suggested = result.utterances["suggestion"].gather(swapped)
    assert (suggested == train["text"].gather(swapped)).sum() >= 2
