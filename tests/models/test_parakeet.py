import json

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from safetensors.torch import save_file
from support import SYNTHETIC
from tiny_models import save_parakeet

import fairhear
from fairhear.audio.clips import clips
from fairhear.models.inference import embed_rows, frames_of_rows
from fairhear.models.protocols import Window
from fairhear.models.recognisers.parakeet import ParakeetTransducer, load_parakeet
from fairhear.models.registry import imported
from fairhear.models.source import Model, find_model

PARAKEET = "nvidia/parakeet-tdt-0.6b-v3"

pytestmark = pytest.mark.filterwarnings("ignore:Using the model-agnostic")


@pytest.fixture(scope="module")
def table():
    return fairhear.read(SYNTHETIC / "synthetic.csv", where="style = 'calm'")[:3]


@pytest.fixture(scope="module")
def sounds(table):
    first, second, third = (clip.load() for clip in clips(table))
    return [first, second[:5000], np.resize(third, 170_001)]


def by_transformers(name, sounds):
    """Each sound's text, the probabilities of its tokens and its states, one sound at a time."""
    model = Model(find_model(name), device="cpu")
    network, processor = load_parakeet(model), transformers.AutoProcessor.from_pretrained(name)
    is_ctc = network.config.model_type == "parakeet_ctc"
    blank = network.config.pad_token_id if is_ctc else network.config.blank_token_id
    logits = []
    head = network.ctc_head if is_ctc else network.joint
    head.register_forward_hook(lambda *call: logits.append(call[-1].flatten(0, -2)))
    for samples in sounds:
        logits.clear()
        inputs = processor(samples, sampling_rate=16000)
        tokens = network.generate(**inputs, return_dict_in_generate=True).sequences[0]
        with torch.no_grad():
            encoded = network.encoder(**inputs, output_hidden_states=True)
        frames = int(encoded.attention_mask.sum())
        scores = torch.cat(logits)[: frames if is_ctc else None, : network.config.vocab_size]
        best, chosen = scores.softmax(-1).max(-1)
        text = processor.decode(tokens, skip_special_tokens=not is_ctc).strip()
        yield text, best[chosen != blank], [layer[0, :frames] for layer in encoded.hidden_states]


@pytest.mark.parametrize(
    ("head", "encoder"),
    [
        ("TDT", {"attention_bias": False, "convolution_bias": False, "scale_input": False}),
        ("RNNT", {}),
        ("CTC", {}),
    ],
)
def test_a_batch_gives_what_transformers_gives_for_each_alone(
    tmp_path, products, sounds, head, encoder
):
    source = find_model(save_parakeet(tmp_path, head, **encoder))
    recogniser = imported(source.family.recogniser)(Model(source, device="cpu"))
    ours = list(recogniser.transcribe([Window(samples) for samples in sounds]))
    for found, (text, sure, states) in zip(ours, by_transformers(tmp_path, sounds), strict=True):
        assert found.text == text
        np.testing.assert_allclose(found.confidences, sure, atol=1e-3)
        np.testing.assert_allclose(np.stack(found.encoding.states), np.stack(states), atol=2e-3)
    assert len(set(ours[0].text.split())) > 2


def test_the_longest_window_and_a_click_give_voices_and_frames(tmp_path, tone):
    model = Model(find_model(save_parakeet(tmp_path / "model", "CTC")))
    tone("audio/long.wav", 30), tone("audio/click.wav", 0.01)
    table = fairhear.read(tmp_path / "audio").sort("id")
    assert np.isfinite(embed_rows(table, model)[0].to_numpy()).all()
    _, frames = frames_of_rows(table, model, 2)[0]
    assert (frames["step"], len(frames["states"]), len(frames["emissions"])) == (0.08, 375, 375)


def test_it_runs_in_half_precision(tmp_path, table):
    rows = fairhear.transcribe(table, model=save_parakeet(tmp_path), precision="bfloat16").table
    assert rows["confidence"].is_between(0, 1, closed="none").all()


def test_a_cohort_input_reaches_only_its_cohorts_windows(tmp_path, sounds):
    def heard(cohorts):
        recogniser = ParakeetTransducer(Model(find_model(tmp_path)))
        return [
            each.text for each in recogniser.transcribe([Window(sounds[0], n) for n in cohorts])
        ]

    config = save_parakeet(tmp_path) / "config.json"
    (plain,) = heard([0])
    record = {"fairhear": {"format_version": 1, "cohort": "children"}}
    config.write_text(json.dumps(json.loads(config.read_text()) | record))
    vectors = torch.stack([torch.zeros(32), torch.linspace(-99, 99, 32)])
    save_file({"vectors": vectors}, tmp_path / "cohort.safetensors")
    assert [text == plain for text in heard([0, 1, -1])] == [True, False, True]


@pytest.mark.slow
def test_the_real_model_gives_what_transformers_gives(table):
    if not try_to_load_from_cache(PARAKEET, "model.safetensors"):
        pytest.skip(f"{PARAKEET} takes 2.5 GB, and is not downloaded for a test")
    ours = fairhear.transcribe(table, model=PARAKEET, device="cpu").table
    texts, sure, _ = zip(*by_transformers(PARAKEET, [c.load() for c in clips(table)]), strict=True)
    assert tuple(ours["hypothesis"]) == texts
    np.testing.assert_allclose(ours["confidence"], [each.mean() for each in sure], atol=1e-3)
