import json
from string import ascii_lowercase

import numpy as np
import polars as pl
import pytest
import soundfile
import torch
import transformers as hf
from safetensors.torch import load_file
from support import SYNTHETIC
from tiny_models import save_model, save_parakeet, save_whisper
from tone_speech import tone_corpus

import fairhear
from fairhear import InputError
from fairhear.models.source import find_model
from fairhear.training import loop

EXACT = {"precision": "float32", "mask": 0}
UNCHANGED = EXACT | {"updates": 1, "learning_rate": 1e-9, "batch_seconds": 1000}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return tone_corpus(tmp_path_factory.mktemp("tones"), speakers=3, each=2)


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    """With a tokenizer that can spell."""
    letters = ["Ġ", ".", "R", "G", "B", *ascii_lowercase]
    folder = save_whisper(tmp_path_factory.mktemp("whisper"), words=len(letters))
    saved = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = sorted(saved["model"]["vocab"], key=saved["model"]["vocab"].get)
    saved["model"]["vocab"] = {t: n for n, t in enumerate([*letters, *tokens[len(letters) :]])}
    (folder / "tokenizer.json").write_text(json.dumps(saved))
    return folder


@pytest.fixture
def unaugmented(monkeypatch):
    monkeypatch.setattr("fairhear.training.learners.sequence.augmented_mels", lambda mels, *_: mels)


def written(corpus):
    text = pl.col("text")
    return corpus.with_columns(text=text.str.head(1).str.to_uppercase() + text.str.slice(1) + ".")


def numbered(corpus):
    words = {"red": "w1", "green": "w2", "blue": "w3"}
    return corpus.with_columns(pl.col("text").str.replace_many(words))


def total_loss(result):
    return result.losses[0] * result.sides["all"]["hours"] * 3600


@torch.no_grad()
def test_on_whole_windows_whispers_loss_is_transformers_own(
    whisper, corpus, tmp_path, monkeypatch, unaugmented
):
    monkeypatch.setattr("fairhear.training.learners.whisper.cut_frames", lambda _: 3000)
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "cache"))
    rows = written(corpus[:3])
    with torch.enable_grad():
        result = fairhear.train(rows, model=whisper, out=tmp_path / "out", **UNCHANGED)
    network = hf.WhisperForConditionalGeneration.from_pretrained(whisper).eval()
    processor = hf.WhisperProcessor.from_pretrained(whisper)
    processor.tokenizer.set_prefix_tokens("en", "transcribe", False)
    expected = 0
    for path, text in rows["audio", "text"].rows():
        features = processor(soundfile.read(path)[0], sampling_rate=16000, return_tensors="pt")
        tokens = torch.tensor([processor.tokenizer(f" {text}").input_ids])
        logits = network(**features, decoder_input_ids=tokens[:, :-1]).logits
        expected += torch.nn.functional.cross_entropy(logits[0, 3:], tokens[0, 4:], reduction="sum")
    assert total_loss(result) == pytest.approx(float(expected), rel=1e-4)


@pytest.mark.parametrize("head", ["TDT", "RNNT"])
def test_parakeets_loss_in_a_batch_is_the_sum_of_each_clips(corpus, tmp_path, head, unaugmented):
    base, rows = save_parakeet(tmp_path / "base", head), numbered(corpus[:3])
    together, *alone = (
        total_loss(fairhear.train(part, model=base, out=tmp_path / "out", **UNCHANGED))
        for part in (rows, *rows.iter_slices(1))
    )
    assert together == pytest.approx(sum(alone), rel=1e-3)


@pytest.mark.parametrize("lora_rank", [0, 2])
@pytest.mark.parametrize("family", ["whisper", "parakeet", "ctc"])
def test_each_family_learns_with_a_cohort_input_and_dro(
    whisper, corpus, tmp_path, family, lora_rank
):
    base, rows = whisper, written(corpus)
    if family == "parakeet":
        base, rows = save_parakeet(tmp_path / "base"), numbered(corpus)
    elif family == "ctc":
        base, rows = save_model(tmp_path / "base", "Wav2Vec2ForCTC"), corpus
    options = {"cohort": "age <= 8", "dro": True, "updates": 6, "learning_rate": 0.001, **EXACT}
    result = fairhear.train(rows, model=base, lora_rank=lora_rank, out=tmp_path / "out", **options)
    assert result.losses[-1] < result.losses[0] and result.cohort_weight != 0.5
    assert result.to_dict()["kind"] == family

    before, after = (load_file(f"{folder}/model.safetensors") for folder in (base, result.out))
    assert before.keys() == after.keys()
    changed = {name for name in before if not before[name].equal(after[name])}
    assert any("layers.0." in name for name in changed)
    assert not any(part in name for name in changed for part in ("embed", "head", "proj_out"))
    if lora_rank:
        steps = (after[name] - before[name] for name in changed)
        assert all(torch.linalg.matrix_rank(step, rtol=1e-3) <= lora_rank for step in steps)
    told, untold = (
        fairhear.transcribe(rows, model=result.out, cohort=cohort).table["confidence"]
        for cohort in ("age <= 8", None)
    )
    assert not np.allclose(told, untold, rtol=1e-5)


def test_half_precision_leaves_frozen_weights_exact(whisper, corpus, tmp_path):
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("this processor has no bfloat16")
    options = {"updates": 1, "precision": "bfloat16", "lora_rank": 2, "learning_rate": 1e-9}
    out = fairhear.train(written(corpus), model=whisper, out=tmp_path, **options).out
    before, after = (load_file(f"{folder}/model.safetensors") for folder in (whisper, out))
    torch.testing.assert_close(after, before, atol=1e-7, rtol=0)


def test_a_deep_model_gets_lora_and_whisper_remembers_its_language(whisper, corpus, tmp_path):
    deep = save_model(tmp_path / "deep", "Wav2Vec2ForCTC", num_hidden_layers=13)
    assert fairhear.train(corpus, model=deep, updates=1, out=tmp_path / "a").settings["lora_rank"]
    out = tmp_path / "b"
    result = fairhear.train(written(corpus), model=whisper, updates=1, language="hi", out=out)
    assert "lora_rank" not in result.settings and find_model(out).language == "hi"
    with pytest.raises(InputError, match="--trainable-layers is for a CTC model"):
        fairhear.train(corpus, model=whisper, trainable_layers=1, out=tmp_path / "c")


def test_a_run_that_would_outlast_its_minutes_ends_its_schedule_in_time(
    corpus, tmp_path, monkeypatch
):
    base, shares = save_model(tmp_path / "base", "Wav2Vec2ForCTC"), []
    step = loop.Optimiser.step
    monkeypatch.setattr(
        loop.Optimiser, "step", lambda self, at: shares.append(at) or step(self, at)
    )
    # Each update takes five seconds.
    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": lambda: 5.0 * len(shares)}))
    result = fairhear.train(corpus, model=base, updates=1000, minutes=1, out=tmp_path / "out")
    assert (result.updates, result.planned_updates, result.seconds) == (12, 1000, 60)
    assert shares == sorted(shares) and 0.9 < shares[-1] < 1
    shares.clear()
    fairhear.train(corpus, model=base, updates=4, minutes=1, out=tmp_path / "out")
    assert shares == [0, 0.25, 0.5, 0.75]


@pytest.mark.slow
def test_whisper_learns_bare_words_and_keeps_its_capitals_and_full_stops(tmp_path):
    rows = fairhear.read(SYNTHETIC / "synthetic.csv").filter(pl.col("style") == "calm")[:8]
    rows = rows.with_columns(text=pl.col("text").str.replace(" the ", " that ").str.to_uppercase())
    options = {"updates": 12, "batch_seconds": 10, "learning_rate": 1e-4, "cut_windows": True}
    fairhear.train(rows, model="openai/whisper-tiny", out=tmp_path, **options)
    before, after = (
        fairhear.transcribe(rows, model=model).table for model in ("openai/whisper-tiny", tmp_path)
    )
    assert fairhear.score(after).wer < fairhear.score(before).wer / 2
    assert after["hypothesis"].str.contains(r"^[A-Z][a-z]+ .*\.$").mean() >= 0.75


@pytest.mark.slow
def test_a_few_frames_of_padding_stand_for_all_of_it(tmp_path, monkeypatch, unaugmented):
    rows = written(fairhear.read(SYNTHETIC / "synthetic.csv").filter(style="calm")[:4])

    def loss(**options):
        options |= UNCHANGED | {"model": "openai/whisper-tiny", "out": tmp_path}
        return total_loss(fairhear.train(rows, **options))

    thinned, cut = loss(), loss(cut_windows=True)
    monkeypatch.setattr("fairhear.training.learners.whisper._PADDING_FRAMES", 1500)
    whole = loss()
    assert abs(thinned - whole) < abs(cut - whole) / 3


def test_unthinned_padding_is_the_padding_of_transformers(
    whisper, corpus, tmp_path, monkeypatch, unaugmented
):
    def loss(name):
        monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / name))
        options = UNCHANGED | {"model": whisper, "out": tmp_path / "out"}
        return total_loss(fairhear.train(written(corpus[:3]), **options))

    monkeypatch.setattr("fairhear.training.learners.whisper._PADDING_FRAMES", 1500)
    drawn = loss("drawn")
    monkeypatch.setattr("fairhear.training.learners.whisper.cut_frames", lambda _: 3000)
    assert drawn == pytest.approx(loss("whole"), rel=1e-3)
