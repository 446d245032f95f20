"""fairhear's batched wav2vec2 against transformers' own, a clip at a time."""

import numpy as np
import pytest
import torch
import transformers as hf
from tiny_models import save_model

from fairhear.models.encoders.waveform import WaveformEncoder
from fairhear.models.protocols import Window
from fairhear.models.recognisers.ctc import CtcRecogniser, ctc_encoder
from fairhear.models.source import Model, find_model

LARGE = {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("Wav2Vec2ForCTC", {}),
        ("Wav2Vec2ForCTC", LARGE | {"adapter_attn_dim": 4}),
        ("HubertForCTC", {"feat_proj_layer_norm": False, "conv_bias": True, "hidden_act": "relu"}),
        ("UniSpeechForCTC", {"num_conv_pos_embeddings": 15, "feat_extract_activation": "silu"}),
        ("UniSpeechSatForCTC", LARGE),
    ],
)
def test_a_batch_gives_what_each_clip_gives_alone(
    tmp_path, monkeypatch, architecture, settings, products
):
    if products == "as on a GPU":
        monkeypatch.setattr(WaveformEncoder, "__call__", WaveformEncoder.together)
    network = hf.AutoModelForCTC.from_pretrained(save_model(tmp_path, architecture, **settings))
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    network.save_pretrained(tmp_path)
    rng = np.random.default_rng(0)
    clips = [rng.normal(0.1, 0.2, n).astype(np.float32) for n in (99_999, 16_400, 16_399, 3200)]
    clips.append(np.zeros(8000, np.float32))
    batch, source = [*map(Window, clips)], find_model(tmp_path)
    recogniser, encoder = CtcRecogniser(Model(source)), ctc_encoder(Model(source, deepest_layer=1))
    assert recogniser.batching.clips > 1
    found = zip(clips, recogniser.encode(batch), encoder.encode(batch), strict=True)
    for samples, whole, lower in found:
        inputs = hf.Wav2Vec2FeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt")
        with torch.no_grad():
            expected = network(**inputs, output_hidden_states=True)
        states, close = torch.cat(expected.hidden_states), {"atol": 1e-3, "rtol": 1e-3}
        torch.testing.assert_close(torch.stack(whole.states), states, **close)
        torch.testing.assert_close(lower.states[1], states[1], **close)
        torch.testing.assert_close(whole.emissions, expected.logits[0].log_softmax(1), **close)
