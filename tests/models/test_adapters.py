import json
import shutil

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support import SYNTHETIC
from tiny_models import save_model, save_whisper

import fairhear
from fairhear import InputError
from fairhear.models.inference import embed_rows
from fairhear.models.source import Model, find_model


@pytest.fixture(scope="module")
def table():
    return fairhear.read(SYNTHETIC / "synthetic.csv")[:1]


def adapt(base, loader=transformers.AutoModelForCTC, **settings):
    """The adapter's folder, and that of the model with the adapter merged in."""
    torch.manual_seed(0)
    lora = peft.LoraConfig(
        target_modules=["v_proj"], init_lora_weights=False, lora_alpha=64, **settings
    )
    network = peft.get_peft_model(loader.from_pretrained(base), lora)
    network.save_pretrained(base.with_name("adapter"))
    merged = shutil.copytree(base, base.with_name("merged"))
    network.merge_and_unload().save_pretrained(merged)
    return base.with_name("adapter"), merged


def heard(table, model):
    return fairhear.transcribe(table, model=model).table["hypothesis"][0]


@pytest.mark.parametrize("beside", ["nothing", "config.json", "*"])
@pytest.mark.parametrize("kind", ["ctc", "whisper"])
def test_an_adapter_gives_the_adapted_models_text(table, tmp_path, kind, beside):
    base = tmp_path / "base"
    if kind == "ctc":
        adapter, merged = adapt(save_model(base, "WavLMForCTC"))
    else:
        adapter, merged = adapt(
            save_whisper(base, positions=12), transformers.WhisperForConditionalGeneration
        )
    for file in base.glob(beside):
        shutil.copy(file, adapter)
    assert heard(table, adapter) == heard(table, merged) != heard(table, base)


def test_an_adapter_may_bring_the_head_and_serves_as_an_encoder_and_a_base(table, tmp_path):
    base = save_model(tmp_path / "base", "Wav2Vec2ForCTC")
    adapter, merged = adapt(base, modules_to_save=["lm_head"])
    weights = load_file(base / "model.safetensors")
    save_file({k: v for k, v in weights.items() if "lm_head" not in k}, base / "model.safetensors")
    voices = (embed_rows(table, Model(find_model(m)))[0].to_numpy() for m in (adapter, merged))
    np.testing.assert_allclose(*voices, atol=1e-5)
    options = {"updates": 1, "learning_rate": 1e-9}
    tuned = fairhear.train(table, model=adapter, out=tmp_path / "tuned", **options).out
    assert heard(table, tuned) == heard(table, adapter) == heard(table, merged)


def test_new_weights_under_an_adapter_are_not_served_from_the_cache(table, tmp_path):
    adapter, _ = adapt(save_model(tmp_path / "base", "HubertForCTC"))
    before = heard(table, adapter)
    save_model(tmp_path / "base", "HubertForCTC", seed=1)
    assert heard(table, adapter) != before


def test_an_adapter_that_cannot_be_applied_is_refused(table, tmp_path):
    adapter, _ = adapt(save_model(tmp_path / "base", "HubertForCTC"))
    file = adapter / "adapter_model.safetensors"
    save_file({k.replace("hubert", "other"): v for k, v in load_file(file).items()}, file)
    with pytest.raises(InputError, match="Cannot apply the adapter"):
        heard(table, adapter)
    config = adapter / "adapter_config.json"
    moved = {"base_model_name_or_path": str(tmp_path / "gone")}
    config.write_text(json.dumps(json.loads(config.read_text()) | moved))
    with pytest.raises(InputError, match=r"is an adapter of .*gone.*base_model_name_or_path"):
        heard(table, adapter)
