import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
import torch
from tone_speech import tone_corpus
from typer.testing import CliRunner

import fairhear
from fairhear import InputError
from fairhear.cli import build_app
from fairhear.models.inference import embed_rows, frames_of_rows
from fairhear.models.mel import log_mel, stacked
from fairhear.models.recognisers.rnnt import WORD_START
from fairhear.models.source import Model, find_model
from fairhear.models.transducer import Transducer
from fairhear.table import BOTTOM, UNKNOWN
from fairhear.training.transducer_loss import transducer_loss

YOUNG = "age <= 8"
QUICK = {"batch_seconds": 6, "warp": 0, "mask": 0, "dropout": 0, "learning_rate": 0.005}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return tone_corpus(tmp_path_factory.mktemp("tones"), speakers=18, swapped=True)


@pytest.fixture(scope="module")
def unseen(corpus):
    return corpus[72:]


@pytest.fixture(scope="module")
def trained(corpus, unseen, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    return fairhear.train(
        corpus[:72], out=out, cohort=YOUNG, validation=unseen, updates=250, **QUICK
    )


def test_only_the_cohort_input_can_tell_two_dialects_apart(trained, unseen):
    assert trained.validation["bottom"] < 0.15
    assert trained.validation["top"] < 0.15
    told = fairhear.transcribe(unseen, model=trained.out, cohort=YOUNG)
    assert fairhear.score(told.table).wer == trained.validation["all"]
    assert told.to_dict()["told"] == {"bottom": 12, "top": 24, "unknown": 0}
    assert told.table["confidence"].is_between(0, 1).all()
    misled = fairhear.transcribe(unseen, model=trained.out, cohort="age > 8")
    assert fairhear.score(misled.table).wer > 0.4


def test_a_speaker_without_a_label_is_served_with_less_confidence(trained, unseen):
    unknown = fairhear.transcribe(unseen, model=trained.out).table
    assert (unknown.filter(text="green")["hypothesis"] == "green").all()
    blank = unseen.with_columns(age=pl.when(pl.col("speaker") == "s12").then("age"))
    partly = fairhear.transcribe(blank, model=trained.out, cohort=YOUNG).table
    assert partly["confidence"][6:].equals(unknown["confidence"][6:])
    assert not partly["confidence"][:6].equals(unknown["confidence"][:6])
    # Red and blue depend on the dialect. Told it, the model is sure of the words. Untold, it is
    # split, which shows in the probability of the whole text however it times its pieces.
    network = Transducer.load(Path(trained.out))
    rows = unseen.filter(pl.col("age") <= 8, pl.col("text") != "green").select("audio", "text")
    told, untold = (
        np.mean([probability(network, *row, cohort) for row in rows.rows()])
        for cohort in (BOTTOM, UNKNOWN)
    )
    assert told > 1.5 * untold


@torch.no_grad()
def probability(network, audio, text, cohort):
    features = torch.from_numpy(stacked(log_mel(soundfile.read(audio, dtype="float32")[0])))
    units = torch.tensor([[network.units.index(WORD_START + word) + 1 for word in text.split()]])
    frames = torch.tensor([len(features)])
    encoded = network.from_encoder(
        network.encode(features[None], frames, torch.tensor([cohort]))[-1]
    )
    predicted, _ = network.predict(torch.nn.functional.pad(units, (1, 0)))
    logits = network.joint(encoded[:, :, None], predicted[:, None])
    lengths = network.encoded_lengths(frames), torch.tensor([units.numel()])
    return transducer_loss(logits, units, *lengths).neg().exp().item()


def test_the_model_is_an_encoder_and_a_teacher(trained, corpus, unseen):
    model = Model(find_model(trained.out))
    for layer in range(model.source.layers + 1):
        frames = next(frames_of_rows(unseen[:1], model, layer)[0])
        assert frames["step"] == 0.03
        assert frames["times"][-1] == pytest.approx(frames["seconds"], abs=0.08)
    assert np.isfinite(embed_rows(unseen[:2], model)[0].to_numpy()).all()
    taught = fairhear.rebalance(
        corpus[:72], cohort="age > 8", hours=0.002, pool=unseen, teacher=trained.out
    )
    assert set(taught.table[72:]["text"].str.split(" ").explode()) == {"red", "green", "blue"}


def test_the_folder_is_versioned_and_a_damaged_one_is_refused(trained, unseen, tmp_path):
    folder = shutil.copytree(trained.out, tmp_path / "model")
    assert {f.name for f in folder.glob("[!.]*")} == {
        "config.json",
        "model.safetensors",
        "result.json",
    }
    assert not (folder / ".unfinished").exists()
    assert json.loads((folder / "result.json").read_text()) == trained.to_dict()
    (folder / "model.safetensors").write_bytes(b"half")
    with pytest.raises(InputError, match="Cannot load the model"):
        fairhear.transcribe(unseen, model=folder)
    config = json.loads((folder / "config.json").read_text())
    config["fairhear"]["format_version"] += 1
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="newer fairhear"):
        fairhear.transcribe(unseen, model=folder)


def test_dro_gives_the_outvoted_cohort_more_weight(corpus, tmp_path):
    result = fairhear.train(
        corpus, out=tmp_path, cohort=YOUNG, cohort_input=False, dro=True, updates=30, **QUICK
    )
    assert 0.4 < result.cohort_weight < 0.9
    assert result.cohort_weight != 0.5
    with pytest.raises(InputError, match="no cohort input"):
        fairhear.transcribe(corpus, model=tmp_path, cohort=YOUNG)


def test_rows_that_cannot_be_used_are_in_the_ledger_and_silence_is_kept(corpus, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.zeros(31 * 8000), 8000)
    (tmp_path / "cut.wav").write_bytes(b"RIFF")
    rows = corpus[:12].to_dicts()
    rows[0]["audio"], rows[1]["audio"] = str(tmp_path / "long.wav"), str(tmp_path / "cut.wav")
    rows[2]["text"], rows[3]["text"] = None, ""
    pl.DataFrame(rows).write_parquet(tmp_path / "rows.parquet")
    command = ["train", str(tmp_path / "rows.parquet"), "--out", str(tmp_path / "model")]
    options = ["--preset", "paper", "--cohort", YOUNG, "--updates", "2", "--json"]
    done = CliRunner().invoke(build_app("train"), command + options)
    assert done.exit_code == 0, done.output
    result = json.loads(done.stdout)
    assert {row["id"] for row in result["ledger"]} == {"s0-0", "s0-1", "s0-2"}
    assert (result["utterances"], result["sides"]["bottom"]["left_out"]) == (9, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"updates": 5, "epochs": 1}, "not both"),
        ({"updates": 0}, "--updates 0"),
        ({"learning_rate": float("nan")}, "--learning-rate"),
        ({"preset": "huge"}, "small or paper"),
        ({"dro": True}, "--cohort"),
        ({"trainable_layers": 1}, "--model"),
        ({"cohort": "age > 99"}, "both in the cohort"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(corpus, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        fairhear.train(corpus[:12], out=tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_shared_speakers_and_a_strangers_folder_are_refused(corpus, tmp_path):
    with pytest.raises(InputError, match="share 1 speaker: s1"):
        fairhear.train(corpus[:9], validation=corpus[9:20], out=tmp_path)
    (tmp_path / "config.json").write_text("mine")
    with pytest.raises(InputError, match="not written by fairhear train"):
        fairhear.train(corpus, out=tmp_path)


def test_bfloat16_is_refused_on_a_processor_without_it(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.ops.mkldnn._is_mkldnn_bf16_supported", lambda: False)
    with pytest.raises(InputError, match="no bfloat16"):
        fairhear.train(corpus[:12], out=tmp_path, precision="bfloat16", device="cpu")
