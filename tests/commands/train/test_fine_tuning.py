import json
import re
from functools import partial

import numpy as np
import polars as pl
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support import SYNTHETIC, WAV2VEC2, file_size_limit
from tiny_models import VOCABULARY, save_model
from tone_speech import tone_corpus

import fairhear
from fairhear import InputError
from fairhear.models.inference import frames_of_rows
from fairhear.models.recognisers import ctc
from fairhear.models.recognisers.upper_layers import UpperLayers
from fairhear.models.source import Model, find_model
from fairhear.training.checkpoint import Checkpoint

STABLE = {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return tone_corpus(tmp_path_factory.mktemp("tones"), speakers=3, each=4)


@pytest.mark.parametrize("frozen", [0, 2])
@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("Wav2Vec2ForCTC", {}),
        ("Wav2Vec2ForCTC", STABLE),
        ("HubertForCTC", {}),
        ("WavLMForCTC", {}),
        ("WavLMForCTC", STABLE),
        ("Data2VecAudioForCTC", {}),
        ("UniSpeechForCTC", {}),
        ("UniSpeechSatForCTC", {}),
        ("Wav2Vec2BertForCTC", {}),
        ("Wav2Vec2ConformerForCTC", {}),
    ],
)
@torch.no_grad()
def test_upper_layers_give_the_whole_models_logits(tmp_path, architecture, settings, frozen):
    folder = save_model(tmp_path, architecture, **settings)
    network = transformers.AutoModelForCTC.from_pretrained(folder).eval()
    for name, weight in network.named_parameters():
        weight += 0.2 * torch.randn_like(weight) * ("norm" in name or "rel_attn" in name)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    samples = np.random.default_rng(0).standard_normal(8000)
    inputs = extractor(samples, sampling_rate=16000, return_tensors="pt")
    whole = network(**inputs, output_hidden_states=True)
    upper, states = UpperLayers(network, frozen), whole.hidden_states[frozen]
    torch.testing.assert_close(upper(states), whole.logits)
    if "Conformer" not in architecture:
        padded = torch.nn.functional.pad(states, (0, 0, 0, 5))
        present = (torch.arange(padded.shape[1]) < states.shape[1])[None]
        torch.testing.assert_close(upper(padded, present)[:, :-5], whole.logits)


@pytest.fixture(scope="module")
def tuned(corpus, tmp_path_factory):
    base = save_model(tmp_path_factory.mktemp("base"), "Wav2Vec2ForCTC")
    out = tmp_path_factory.mktemp("tuned")
    options = {"trainable_layers": 1, "cohort": "age <= 8", "learning_rate": 0.003}
    return base, out, fairhear.train(corpus, model=base, out=out, updates=8, **options)


def test_only_the_upper_layers_change_and_transformers_loads_the_folder(tuned):
    base, out, result = tuned
    assert result.losses[-1] < result.losses[0]
    before, after = (
        transformers.AutoModelForCTC.from_pretrained(f).state_dict() for f in (base, out)
    )
    changed = {name for name in before if not before[name].equal(after[name])}
    assert {name.partition("layers.2.")[0] for name in changed} == {
        *("wav2vec2.encoder.", "lm_head.weight", "lm_head.bias")
    }
    assert load_file(out / "cohort.safetensors")["vectors"].abs().amax(dim=1).min() > 0


def test_cached_states_give_what_the_whole_model_gives(tuned, corpus, tmp_path, monkeypatch):
    def confidences(cohort):
        return fairhear.transcribe(corpus, model=tuned[1], cohort=cohort).table["confidence"]

    with monkeypatch.context() as patch:
        patch.setattr(ctc.CtcRecogniser, "encode", None)
        from_states = [confidences(cohort) for cohort in ("age <= 8", None)]
    assert not np.allclose(*from_states, rtol=1e-5)
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path))
    np.testing.assert_allclose(confidences("age <= 8"), from_states[0], rtol=1e-5)
    np.testing.assert_allclose(confidences(None), from_states[1], rtol=1e-5)
    assert "emissions" in next(frames_of_rows(corpus, Model(find_model(tuned[1])), 3)[0])


def test_cached_states_are_not_used_once_the_weights_were_changed(corpus, tmp_path):
    base = save_model(tmp_path / "base", "HubertForCTC")
    out = fairhear.train(corpus, model=base, out=tmp_path / "tuned", updates=1).out
    assert find_model(out).frozen_from.revision == find_model(base).revision
    weights = load_file(f"{out}/model.safetensors")
    save_file({name: 2 * value for name, value in weights.items()}, f"{out}/model.safetensors")
    assert find_model(out).frozen_from is None


def test_a_multilingual_model_is_tuned_in_one_language(corpus, tmp_path):
    base = save_model(tmp_path / "base", "Wav2Vec2ForCTC", adapter_attn_dim=4, **STABLE)
    weights = load_file(base / "model.safetensors")
    own = {name: value for name, value in weights.items() if "adapter" in name or "lm_head" in name}
    french = {name: value + torch.randn_like(value) for name, value in own.items()}
    save_file(own, base / "adapter.eng.safetensors")
    save_file(french, base / "adapter.fra.safetensors")
    (base / "vocab.json").write_text(json.dumps({"eng": VOCABULARY, "fra": VOCABULARY}))
    special = {"bos_token": None, "eos_token": None}
    tokenizer = transformers.Wav2Vec2CTCTokenizer(base / "vocab.json", target_lang="eng", **special)
    tokenizer.save_pretrained(base)
    options = {"updates": 1, "learning_rate": 1e-9, "language": "fra"}
    out = fairhear.train(corpus, model=base, out=tmp_path / "tuned", **options).out
    before, after = (
        fairhear.transcribe(corpus, model=m, language="fra").table for m in (base, out)
    )
    assert after["hypothesis"].equals(before["hypothesis"])


def test_what_ctc_cannot_learn_is_reported(tuned, corpus, tmp_path):
    texts = ["привет", "l" * 60, *corpus["text"][2:]]
    rows = corpus.with_columns(text=pl.Series(texts))
    result = fairhear.train(rows, model=tuned[0], out=tmp_path / "some", updates=1)
    assert result.ledger.rows["id"].to_list() == ["s0-0", "s0-1"]
    assert result.ledger.rows["reason"][1] == "too short for its transcript"
    with pytest.raises(InputError, match="12 of 12 utterances"):
        fairhear.train(corpus.with_columns(text=pl.lit("да")), model=tuned[0], out=tmp_path / "no")
    with pytest.raises(InputError, match="overwrite the input"):
        fairhear.train(corpus, model=tuned[1], out=tuned[1])
    with pytest.raises(InputError, match="cannot be fine-tuned"):
        fairhear.train(corpus, model=save_model(tmp_path / "sew", "SEWForCTC"), out=tmp_path / "no")


@pytest.mark.slow
def test_wav2vec2_learns_what_it_got_wrong(tmp_path):
    rows = fairhear.read(SYNTHETIC / "synthetic.csv")[:3].drop("hypothesis", strict=False)
    rows = rows.with_columns(text=pl.col("text") + " ah")
    options = {"trainable_layers": 1, "updates": 25, "learning_rate": 1e-3}
    fairhear.train(rows, model=WAV2VEC2, out=tmp_path, **options)
    before, after = (
        fairhear.score(fairhear.transcribe(rows, model=model).table).wer
        for model in (WAV2VEC2, tmp_path)
    )
    assert after < before / 2


def test_validation_scores_the_base_model_too(tuned, corpus, tmp_path):
    base, held_out = tuned[0], corpus[8:]
    result = fairhear.train(corpus[:8], model=base, validation=held_out, updates=2, out=tmp_path)
    before = fairhear.score(fairhear.transcribe(held_out, model=base).table).wer
    assert result.to_dict()["base_validation_wer"] == {"all": before}
    assert "Before fine-tuning" in result._repr_html_()


def test_wavlms_relative_positions_move_with_its_upper_layers(tmp_path):
    network = transformers.AutoModelForCTC.from_pretrained(save_model(tmp_path, "WavLMForCTC"))
    upper = UpperLayers(network.eval(), 2).double()
    assert upper.encoder.layers[0].attention.compute_bias(3, 3).dtype == torch.float64


def test_a_conformer_resumes_to_the_weights_of_an_unbroken_run(corpus, tmp_path, monkeypatch):
    base, save = save_model(tmp_path / "base", "Wav2Vec2ConformerForCTC"), Checkpoint.save
    train = partial(fairhear.train, corpus, model=base, updates=2, precision="float32")

    def save_and_stop(checkpoint, tensors):
        save(checkpoint, tensors)
        assert checkpoint.path.stat().st_mode == (base / "config.json").stat().st_mode
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", save_and_stop)
        train(out=tmp_path / "stopped", checkpoint_seconds=0)
    runs = [train(out=tmp_path / name) for name in ("stopped", "unbroken")]
    assert runs[0].resumed_at == 1
    torch.testing.assert_close(*(load_file(f"{run.out}/model.safetensors") for run in runs))


def test_the_weights_can_be_read_by_whoever_can_read_the_rest(tuned):
    assert len({file.stat().st_mode for file in tuned[1].glob("[!.]*")}) == 1


def test_a_full_disk_names_the_folder(tuned, corpus, tmp_path):
    with file_size_limit(20_000), pytest.raises(OSError, match=re.escape(str(tmp_path))):
        fairhear.train(corpus, model=tuned[0], out=tmp_path, trainable_layers=1, updates=1)


def test_a_second_run_in_one_folder_is_refused_and_spoils_nothing(
    tuned, corpus, tmp_path, monkeypatch
):
    train = partial(fairhear.train, corpus, model=tuned[0], out=tmp_path, updates=2)

    def start_another(*_):
        with pytest.raises(InputError, match="Another run is training"):
            train()
        seen.append((tmp_path / ".unfinished" / "features-0").is_file())

    seen = []
    monkeypatch.setattr(Checkpoint, "save", start_another)
    assert train(checkpoint_seconds=0).updates == 2 and seen == [True, True]
