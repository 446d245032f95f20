import numpy as np
import polars as pl
import pytest
import soundfile
import torch
import transformers
from support import CORPORA, SYNTHETIC, WAV2VEC2, needs_corpora

import fairhear
from fairhear import InputError
from fairhear.audio.clips import clips
from fairhear.models.inference import embed_rows, frames_of_rows
from fairhear.models.source import Model, find_model

WHISPER = "openai/whisper-tiny"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def table():
    return fairhear.read(SYNTHETIC / "synthetic.csv", where="style = 'calm'")[:4]


def as_corpus(folder, **sounds):
    for name, samples in sounds.items():
        soundfile.write(folder / f"{name}.wav", samples, 16000, "FLOAT")
    return pl.DataFrame({"id": list(sounds), "audio": [str(folder / f"{n}.wav") for n in sounds]})


def test_wav2vec2_gives_what_transformers_gives(table):
    processor = transformers.AutoProcessor.from_pretrained(WAV2VEC2)
    network = transformers.AutoModelForCTC.from_pretrained(WAV2VEC2).eval()
    frames = list(frames_of_rows(table, Model(find_model(WAV2VEC2)), 8)[0])
    ours = fairhear.transcribe(table, model=WAV2VEC2).table
    for clip, entry, text in zip(clips(table), frames, ours["hypothesis"], strict=True):
        with torch.no_grad():
            inputs = processor(clip.load(), sampling_rate=16000, return_tensors="pt")
            output = network(**inputs, output_hidden_states=True)
        assert text == processor.decode(output.logits[0].argmax(-1))
        np.testing.assert_allclose(entry["states"], output.hidden_states[8][0], atol=2e-3)
    assert ours["confidence"].is_between(0.6, 1).all()


def test_whisper_gives_what_transformers_gives(table):
    processor = transformers.AutoProcessor.from_pretrained(WHISPER)
    network = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER).eval()
    inputs = processor(clips(table)[0].load(), sampling_rate=16000, return_tensors="pt")
    tokens = network.generate(**inputs, language="en", task="transcribe")
    ours = fairhear.transcribe(table, model=WHISPER).table
    assert ours["hypothesis"][0] == processor.decode(tokens[0], skip_special_tokens=True).strip()
    assert ours["confidence"].is_between(0.3, 1).all()
    with pytest.raises(InputError, match="does not list the language 'xx'"):
        fairhear.transcribe(table, model=WHISPER, language="xx")


@pytest.mark.parametrize("model", [WAV2VEC2, WHISPER])
def test_a_long_clip_is_heard_to_its_end_and_a_tiny_one_at_all(tmp_path, model):
    rows = fairhear.read(
        SYNTHETIC / "synthetic.csv", where="text LIKE 'he wanted%' AND style = 'calm'"
    )
    word = clips(rows)[0].load()
    long = np.random.default_rng(0).normal(0, 1e-3, 16000 * 40).astype(np.float32)
    long[16000 * 35 :][: len(word)] += word
    result = fairhear.transcribe(as_corpus(tmp_path, long=long, tiny=word[:50]), model=model)
    assert "wanted" in result.table["hypothesis"][0].lower()
    assert result.table["duration"].to_list() == [40, 50 / 16000]


def test_a_clip_is_heard_the_same_alone_and_beside_a_long_one(tmp_path, monkeypatch, table):
    samples, model, heard = clips(table)[0].load(), Model(find_model(WAV2VEC2)), []
    both = as_corpus(tmp_path, short=samples[:16000], long=np.tile(samples, 6))
    for rows in (both[:1], both):
        monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / f"cache{rows.height}"))
        heard.append(next(frames_of_rows(rows, model, 8)[0]))
    np.testing.assert_allclose(heard[0]["states"], heard[1]["states"], atol=1e-3)


def test_what_whisper_hears_in_silence_counts_as_insertions(tmp_path):
    silence = as_corpus(tmp_path, silence=np.zeros(16000 * 8, np.float32))
    spoken = fairhear.read(SYNTHETIC / "synthetic.csv")[:1]["id", "audio", "text"]
    both = pl.concat([silence.with_columns(text=pl.lit("")), spoken])
    row = fairhear.audit(both, model=WHISPER).table.row(0, named=True)
    assert row["insertions"] == len(row["hypothesis"].split()) > 0


def test_transcripts_read_back_as_hypotheses(tmp_path, table):
    written = fairhear.transcribe(table, model=WAV2VEC2, out=tmp_path / "heard.csv")
    score = fairhear.score(table, hyp=tmp_path / "heard.csv")
    assert score.table["hypothesis"].equals(written.table["hypothesis"])
    assert 0 < score.wer < 0.6


@needs_corpora
def test_ge2e_agrees_with_its_makers_embeddings():
    ours, theirs = (
        fairhear.read(CORPORA / "speechocean762" / name)[::75]
        for name in ("sample", "sample.parquet")
    )
    similarity = (
        embed_rows(ours, Model(find_model("ge2e")))[0].to_numpy() @ theirs["embedding"].to_numpy().T
    )
    assert similarity.argmax(axis=1).tolist() == list(range(20))
    assert similarity.diagonal().mean() > 0.93


@needs_corpora
def test_accented_english_is_transcribed_in_english():
    rows = fairhear.read(CORPORA / "speechocean762" / "sample")[::300]
    assert all(
        text.isascii() for text in fairhear.transcribe(rows, model=WHISPER).table["hypothesis"]
    )
