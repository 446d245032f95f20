"""fairhear's batched Whisper against transformers' own, a clip at a time."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers as hf
from safetensors.torch import save_file
from tiny_models import save_whisper
from transformers.modeling_outputs import BaseModelOutput

from fairhear.models.protocols import Window
from fairhear.models.recognisers.whisper import WhisperRecogniser
from fairhear.models.recognisers.whisper_window import cut_frames
from fairhear.models.source import Model, find_model

END, POSITIONS = 50, 24
TUNED = {"format_version": 1, "cohort": None, "frozen_layers": 0, "cut_windows": True}


def noises(*seconds):
    """Tones of different pitch in noise, so that each clip gets another text."""
    rng = np.random.default_rng(0)
    times = [np.arange(round(each * 16000)) for each in seconds]
    clips = [np.sin(t * rng.uniform(0.05, 2)) + rng.normal(0, 0.1, len(t)) for t in times]
    return [clip.astype(np.float32) / 4 for clip in clips]


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """With biases, and with sharp attention. Two of its words end a text."""
    folder = save_whisper(tmp_path_factory.mktemp("whisper"), positions=POSITIONS)
    network = hf.WhisperForConditionalGeneration.from_pretrained(folder)
    for name, weight in network.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weight, std=0.1)
        if "encoder_attn.q_proj" in name:
            weight.data *= 4
    network.generation_config.update(eos_token_id=[END, 3, 7], begin_suppress_tokens=[3, 7])
    network.save_pretrained(folder)
    return folder


def changed(stock, folder, file, settings):
    shutil.copytree(stock, folder)
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | settings))
    return folder


@torch.no_grad()
def peer(folder, samples, frames=3000, added=0, **options):
    """The text, each token's probability, and the encoder's states."""
    network = hf.WhisperForConditionalGeneration.from_pretrained(folder)
    encoder, extractor = network.model.encoder, hf.WhisperFeatureExtractor()
    features = extractor(samples, sampling_rate=16000, return_tensors="pt").input_features
    network.config.max_source_positions = frames // 2
    positions = encoder.embed_positions.weight[: frames // 2] + added
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    encoded = encoder(features[..., :frames], output_hidden_states=True)
    output = network.generate(
        encoder_outputs=BaseModelOutput(encoded.last_hidden_state),
        max_length=POSITIONS,
        force_unique_generate_call=True,
        return_dict_in_generate=True,
        output_scores=True,
        **options,
    )
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    text = tokenizer.decode(output.sequences[0].tolist(), skip_special_tokens=True).strip()
    return text, torch.cat(output.scores).softmax(1).amax(1), encoded.hidden_states


def ours(folder, clips, language="en", cohorts=None):
    recogniser = WhisperRecogniser(Model(find_model(folder), language, "cpu"))
    return list(recogniser.transcribe([*map(Window, clips, cohorts or [-1] * len(clips))]))


def assert_same(found, expected):
    text, confidences, states = expected
    assert found.text == text
    np.testing.assert_allclose(found.confidences, confidences, atol=2e-3)
    for own, whole in zip(found.encoding.states, states, strict=True):
        torch.testing.assert_close(own, whole[0, : len(own)], atol=2e-3, rtol=0)


def test_a_batch_gives_what_generate_gives_for_each_clip(stock, products):
    clips = noises(30, 29.99, 12.3, 7, 3.21, 0.004)
    found = ours(stock, clips)
    for samples, each in zip(clips, found, strict=True):
        assert_same(each, peer(stock, samples, language="en"))
    assert len({len(each.confidences) for each in found}) > 2
    assert [len(each.encoding.states[0]) for each in found] == [1500, 1500, 615, 350, 161, 1]


@pytest.mark.parametrize(
    "settings",
    [
        {"repetition_penalty": 1.7, "min_new_tokens": 9},
        {"no_repeat_ngram_size": 2, "min_length": 15},
        {"bad_words_ids": [[n] for n in range(10, 30)], "sequence_bias": [[[40], 1.5]]},
    ],
)
def test_a_models_own_rules_for_decoding_hold(stock, tmp_path, settings):
    folder, clips = changed(stock, tmp_path / "m", "generation_config.json", settings), noises(9, 4)
    found = ours(folder, clips)
    for samples, each in zip(clips, found, strict=True):
        assert_same(each, peer(folder, samples, language="en"))
    assert [each.text for each in found] != [each.text for each in ours(stock, clips)]


@pytest.mark.parametrize("forced", [None, [[1, None], [2, 153]], [[1, 69], [2, 152]]])
def test_without_a_language_each_clip_has_the_models_own_prompt(stock, tmp_path, forced):
    folder = changed(
        stock, tmp_path / "m", "generation_config.json", {"forced_decoder_ids": forced}
    )
    clips = noises(25, 2)
    for samples, each in zip(clips, ours(folder, clips, "und"), strict=True):
        assert_same(each, peer(folder, samples))


def test_the_cut_is_half_a_second_past_the_clip_in_steps():
    samples = [0, 2240, 2241, 16000, 29 * 16000, 30 * 16000]
    assert [cut_frames(each) for each in samples] == [64, 64, 96, 160, 2976, 3000]


def test_a_model_tuned_on_cut_windows_reads_only_those(stock, tmp_path, products):
    folder = changed(stock, tmp_path / "m", "config.json", {"fairhear": TUNED})
    clips = noises(29.8, 6, 5.9, 2, 0.1)
    for samples, each in zip(clips, ours(folder, clips), strict=True):
        assert_same(each, peer(stock, samples, cut_frames(len(samples)), language="en"))


def test_each_clips_cohort_is_added_before_the_first_layer(stock, tmp_path):
    tuned = {"fairhear": TUNED | {"cohort": "children", "cut_windows": False}}
    folder = changed(stock, tmp_path / "m", "config.json", tuned)
    vectors = torch.randn(2, 32, generator=torch.Generator().manual_seed(0))
    save_file({"vectors": vectors}, folder / "cohort.safetensors")
    (samples,) = noises(3)
    found = ours(folder, [samples] * 3, cohorts=[1, -1, 0])
    for each, added in zip(found, [vectors[1], 0, vectors[0]], strict=True):
        assert_same(each, peer(stock, samples, added=added, language="en"))
