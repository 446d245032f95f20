import json

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support import SYNTHETIC
from tiny_models import VOCABULARY, save_model

import fairhear
from fairhear import InputError
from fairhear.audio.clips import clips
from fairhear.models.backend import load_network, speed_up
from fairhear.models.inference import embed_rows, frames_of_rows, transcribe_rows
from fairhear.models.source import Model, find_model


@pytest.fixture(scope="module")
def table():
    return fairhear.read(SYNTHETIC / "synthetic.csv")[:2]


def bare_pass(loader, folder, table, **options):
    samples = clips(table)[0].load()
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    with torch.no_grad():
        inputs = extractor(samples, sampling_rate=16000, return_tensors="pt")
        return loader.from_pretrained(folder, **options).eval()(**inputs)


@pytest.mark.parametrize(
    ("architecture", "settings", "step"),
    [
        ("HubertForCTC", {}, 0.02),
        ("Wav2Vec2ForCTC", {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}, 0.02),
        ("Wav2Vec2BertForCTC", {}, 0.02),
        ("SEWForCTC", {}, 0.04),
    ],
)
def test_ctc_models_give_what_transformers_gives(
    tmp_path, monkeypatch, table, architecture, settings, step
):
    folder = save_model(tmp_path / "model", architecture, **settings)
    model = Model(find_model(folder))
    logits = bare_pass(transformers.AutoModelForCTC, folder, table).logits[0]
    expected = transformers.AutoTokenizer.from_pretrained(folder).decode(logits.argmax(-1))
    assert transcribe_rows(table, model)[0]["hypothesis"][0] == expected
    frames = next(frames_of_rows(table, model, 2)[0])
    assert frames["step"] == step
    assert frames["times"][-1] == pytest.approx(frames["seconds"], abs=0.1)

    from_the_same_pass = embed_rows(table, model)[0].to_numpy()
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "empty"))
    np.testing.assert_allclose(
        embed_rows(table, model)[0].to_numpy(), from_the_same_pass, atol=1e-5
    )


def test_an_x_vector_model_gives_its_own_embedding(tmp_path, table):
    folder = save_model(tmp_path, "WavLMForXVector", tdnn_dim=(16,) * 5, xvector_output_dim=24)
    expected = bare_pass(transformers.AutoModelForAudioXVector, folder, table).embeddings[0].numpy()
    vectors, _ = embed_rows(table, Model(find_model(folder)))
    np.testing.assert_allclose(vectors[0], expected / np.linalg.norm(expected), atol=1e-4)
    assert np.isfinite(embed_rows(table, Model(find_model(folder)), lead=0.2)[0].to_numpy()).all()


def test_a_multilingual_model_takes_the_adapter_of_the_language(tmp_path, table):
    folder = save_model(tmp_path, "Wav2Vec2ForCTC", adapter_attn_dim=4, do_stable_layer_norm=True)
    weights = load_file(folder / "model.safetensors")
    own = {name: value for name, value in weights.items() if "adapter" in name or "lm_head" in name}
    for code, letter in (("eng", "e"), ("fra", "f")):
        bias = 100 * torch.eye(len(VOCABULARY))[VOCABULARY[letter]]
        save_file(own | {"lm_head.bias": bias}, folder / f"adapter.{code}.safetensors")
    (folder / "vocab.json").write_text(json.dumps({"eng": VOCABULARY, "fra": VOCABULARY}))
    transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json", target_lang="eng").save_pretrained(
        folder
    )
    for language, letter in (("en", "e"), ("fra", "f")):
        result = fairhear.transcribe(table, model=folder, language=language)
        assert result.table["hypothesis"][0] == letter
    with pytest.raises(InputError, match=r"no adapter for 'fr'.*fra"):
        fairhear.transcribe(table, model=folder, language="fr")
    (folder / "adapter.fra.safetensors").unlink()
    with pytest.raises(InputError, match=r"no usable adapter\.fra\.safetensors"):
        fairhear.transcribe(table, model=folder, language="fra")


def test_new_weights_in_a_folder_are_a_new_revision(tmp_path, table):
    texts = [
        fairhear.transcribe(table, model=save_model(tmp_path, "HubertForCTC", seed)).table[
            "hypothesis"
        ]
        for seed in (1, 2)
    ]
    assert texts[0][0] != texts[1][0]


def test_a_model_without_a_trained_head_is_refused(tmp_path, table):
    with pytest.raises(InputError, match="not one of transformers' speech-to-text models"):
        fairhear.transcribe(table, model=save_model(tmp_path / "bare", "HubertModel"))
    folder = save_model(tmp_path / "headless", "HubertForCTC")
    weights = load_file(folder / "model.safetensors")
    save_file(
        {k: v for k, v in weights.items() if "lm_head" not in k}, folder / "model.safetensors"
    )
    with pytest.raises(InputError, match="no weights for lm_head"):
        fairhear.transcribe(table, model=folder)


def test_a_damaged_model_or_an_absent_device_is_named(tmp_path, table):
    folder = save_model(tmp_path, "HubertForCTC", seed=3)
    with pytest.raises(InputError, match="device 'cuda:99'"):
        fairhear.transcribe(table, model=folder, device="cuda:99")
    (folder / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match="Cannot load the model"):
        fairhear.transcribe(table, model=folder)
    with pytest.raises(InputError, match="not a folder here"):
        fairhear.transcribe(table, model=tmp_path / "absent")


def test_the_blank_is_the_configs_and_not_the_tokenizers_padding(tmp_path, table):
    blank = VOCABULARY["q"]
    for n, named in enumerate(({"pad_token_id": blank}, {"blank_token_id": blank})):
        folder = save_model(tmp_path / str(n), "Wav2Vec2ForCTC", **named)
        weights = load_file(folder / "model.safetensors")
        weights["lm_head.bias"][blank] = 100
        save_file(weights, folder / "model.safetensors")
        heard = fairhear.transcribe(table, model=folder).table
        assert heard.select("hypothesis", "confidence").rows() == [("", 0)] * 2


@pytest.mark.parametrize("architecture", ["Wav2Vec2ConformerForCTC", "Wav2Vec2BertForCTC"])
def test_threads_do_not_share_a_conformers_rotary_positions(tmp_path, monkeypatch, architecture):
    source = find_model(save_model(tmp_path, architecture, position_embeddings_type="rotary"))
    network = load_network(transformers.AutoModelForCTC, Model(source, device="cpu"))
    speed_up(network)
    positions, arange, found = network.base_model.encoder.embed_positions, torch.arange, []
    positions(torch.zeros(1, 5, 32))

    def interrupted(*arguments):
        # Another thread asks for the same new length while this one is working it out.
        monkeypatch.setattr(torch, "arange", arange)
        found.append(positions(torch.zeros(1, 9, 32)))
        return arange(*arguments)

    monkeypatch.setattr(torch, "arange", interrupted)
    assert positions(torch.zeros(1, 9, 32)).equal(found[0])
