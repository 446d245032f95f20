import json
import shutil
from importlib.util import find_spec
from itertools import groupby

import huggingface_hub
import numpy as np
import peft
import pytest
import soundfile
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from support import SYNTHETIC
from tiny_generative import TOKENS, config_of, loader_of, save_generative, tokenizer
from tiny_models import save_parakeet
from transformers.models.auto import modeling_auto as auto

import fairhear
from fairhear import InputError
from fairhear.audio.clips import clips
from fairhear.models.inference import embed_rows
from fairhear.models.protocols import Window
from fairhear.models.recognisers import prompts
from fairhear.models.recognisers.generative import GenerativeRecogniser
from fairhear.models.registry import FAMILIES, GENERATIVE, family_of_config
from fairhear.models.source import Model, find_recogniser

pytestmark = pytest.mark.filterwarnings("ignore:Using the model-agnostic")

STREAMING = "kyutai_speech_to_text", "voxtral_realtime", "nemotron3_5_asr", "nemotron_asr_streaming"


@pytest.fixture(scope="module")
def table():
    return fairhear.read(SYNTHETIC / "synthetic.csv")[:2]


def saved(folder, kind, **generation):
    if package := prompts._PACKAGES.get(kind):
        pytest.importorskip(package.replace("-", "_"))
    limit = {} if kind in STREAMING else {"max_new_tokens": 8}
    return save_generative(folder, kind, **limit | generation)


def documented_inputs(folder, kind, samples, rate):
    """As transformers' page on each model has it, for English."""
    if kind in ("moonshine", "speech-encoder-decoder") or kind.startswith("seamless"):
        inputs = hf.AutoFeatureExtractor.from_pretrained(folder)(samples, return_tensors="pt")
        return {**inputs, **({"tgt_lang": "eng"} if kind.startswith("seamless") else {})}
    processor, english = hf.AutoProcessor.from_pretrained(folder), {"language": "en"}
    match kind:
        case "granite_speech" | "granite_speech_plus":
            prompt = "<audio>can you transcribe the speech into a written format?"
            return processor(prompt, samples, return_tensors="pt")
        case "voxtral":
            return processor.apply_transcription_request([samples], "id", "en", rate, ["wav"])
        case "canary":
            return processor.apply_transcription_request(samples, source_language="en")
        case "cohere_asr_v2" | "fun_asr_nano" | "omniasr" | "qwen3_asr":
            return processor.apply_transcription_request(samples, **english, return_tensors="pt")
        case "cohere_asr" | "nemotron3_5_asr":
            return processor(samples, sampling_rate=rate, **english)
    if hasattr(processor, "apply_transcription_request"):
        return processor.apply_transcription_request(samples, return_tensors="pt")
    return processor(audio=samples, sampling_rate=rate, return_tensors="pt")


@pytest.mark.parametrize("kind", GENERATIVE)
def test_each_family_writes_what_its_own_generate_writes(tmp_path, table, kind):
    recogniser = GenerativeRecogniser(Model(find_recogniser(saved(tmp_path, kind)), device="cpu"))
    first, second = (clip.load(recogniser.rate) for clip in clips(table))
    sounds = [first[:18_001], second[:7000]][: recogniser.batching.clips]
    ours = list(recogniser.transcribe([Window(samples) for samples in sounds]))

    network, words = loader_of(kind).from_pretrained(tmp_path), recogniser._prompter.tokenizer
    if kind == "vibevoice_asr":
        network.config.acoustic_tokenizer_encoder_config.vae_std = 0.0
    steps = []
    network.register_forward_hook(lambda *call: steps.append(call[-1].logits[0, -1].softmax(-1)))
    wordless = [each for each in words.all_special_ids if each != words.eos_token_id]
    for samples, found in zip(sounds, ours, strict=True):
        steps.clear()
        output = network.generate(**documented_inputs(tmp_path, kind, samples, recogniser.rate))
        tokens = getattr(output, "sequences", output)[0, -len(steps) :].tolist()
        options = {"group_tokens": False} if "nemotron" in kind else {}
        assert found.text == words.decode(tokens, skip_special_tokens=True, **options).strip()
        sure = [step[n] for step, n in zip(steps, tokens, strict=True) if n not in wordless]
        np.testing.assert_allclose(found.confidences, sure, atol=1e-4)
    assert ours[0].text


@pytest.mark.parametrize("kind", ["lasr_ctc", "omniasr_ctc", "granite_speech5_ctc"])
def test_the_newer_ctc_families_write_what_their_logits_say(tmp_path, table, kind):
    if kind == "granite_speech5_ctc":
        pytest.importorskip("torchaudio")
    names = {"lasr_ctc": "Lasr", "omniasr_ctc": "OmniASR", "granite_speech5_ctc": "GraniteSpeech5"}
    extractor, words = getattr(hf, f"{names[kind]}FeatureExtractor")(), tokenizer()
    torch.manual_seed(0)
    network = hf.AutoModelForCTC.from_config(config_of(kind)).eval()
    for part in (network, extractor, words):
        part.save_pretrained(tmp_path)
    path = network.generate(**extractor(clips(table)[0].load(), return_tensors="pt"))[0].tolist()
    blank = getattr(network.config, "blank_token_id", network.config.pad_token_id)
    expected = words.decode([token for token, _ in groupby(path) if token != blank])
    assert heard(table[:1], tmp_path) == [expected] != [""]
    assert np.isfinite(embed_rows(table[1:], Model(find_recogniser(tmp_path)))[0].to_numpy()).all()


def test_every_family_of_transformers_that_transcribes_is_known():
    listed = (
        auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES
        | auto.MODEL_FOR_CTC_MAPPING_NAMES
        | auto.MODEL_FOR_RNNT_MAPPING_NAMES
        | auto.MODEL_FOR_TDT_MAPPING_NAMES
    )
    unknown = {
        kind
        for kind, name in listed.items()
        if not FAMILIES[family_of_config({"model_type": kind, "architectures": [name]})].recogniser
    }
    # These make speech or music.
    assert unknown == {"dia", "pop2piano", "vibevoice"}


@pytest.mark.parametrize(
    "config",
    [
        {
            "model_type": "speecht5",
            "architectures": ["SpeechT5ForTextToSpeech"],
            "encoder_layers": 2,
        },
        {"model_type": "qwen2_audio", "audio_config": {"encoder_layers": 2}},
        {"model_type": "dia"},
    ],
)
def test_a_model_that_speaks_or_chats_is_refused(table, write, config):
    with pytest.raises(InputError, match=r"not one of .* speech-to-text models.*module:function"):
        fairhear.transcribe(table, model=write("model/config.json", json.dumps(config)).parent)


def test_a_package_that_a_family_needs_is_named(table, write):
    if find_spec("mistral_common"):
        pytest.skip("it is installed")
    folder = write("model/config.json", json.dumps({"model_type": "voxtral"})).parent
    with pytest.raises(InputError, match="pip install mistral-common"):
        fairhear.transcribe(table, model=folder)


@pytest.mark.parametrize(
    "kind", ["canary", "cohere_asr", "omniasr", "qwen3_asr", "seamless_m4t_v2"]
)
def test_the_language_reaches_the_model(tmp_path, table, kind):
    def told(language):
        rows = fairhear.transcribe(table[:1], model=tmp_path, language=language).table
        return rows["hypothesis", "confidence"].row(0)

    saved(tmp_path, kind)
    assert told("auto") == told("en-GB") != told("fr")
    with pytest.raises(InputError, match="the language 'tlh'"):
        told("tlh")


def test_long_audio_and_a_click_are_transcribed_in_half_precision_too(tmp_path, table):
    (tmp_path / "audio").mkdir()
    for name, length in {"click": 50, "long": 40 * 16000}.items():
        samples = np.resize(clips(table)[0].load(), length)
        soundfile.write(tmp_path / "audio" / f"{name}.wav", samples, 16000)
    words = {"suppress_tokens": [n for n, token in enumerate(TOKENS) if not token.startswith("w")]}
    model = saved(tmp_path / "model", "canary", **words)
    for precision in ("float32", "bfloat16"):
        rows = fairhear.transcribe(tmp_path / "audio", model=model, precision=precision).table
        assert [len(text.split()) for text in rows.sort("id")["hypothesis"]] == [8, 16]
        assert rows["confidence"].is_between(0, 1, closed="none").all()


@pytest.mark.parametrize(("saved_length", "words"), [(None, 96), (20, 96), (31, 30), (9999, 511)])
def test_text_is_cut_only_by_a_limit_of_the_models_own(tmp_path, saved_length, words):
    limits = {"max_new_tokens": None, "max_length": saved_length, "suppress_tokens": [*range(13)]}
    saved(tmp_path, "moonshine", **limits, sequence_bias=[[[20], 99.0]])
    recogniser = GenerativeRecogniser(Model(find_recogniser(tmp_path)))
    (found,) = recogniser.transcribe([Window(np.ones(16000, np.float32))])
    assert len(found.text.split()) == words


def heard(table, model):
    return fairhear.transcribe(table, model=model).table["hypothesis"].to_list()


def adapted(base, kind, folder, target_modules=("v_proj",)):
    """Writes `adapter` and `merged` in the folder."""
    torch.manual_seed(0)
    lora = peft.LoraConfig(target_modules=target_modules, init_lora_weights=False, lora_alpha=64)
    network = peft.get_peft_model(loader_of(kind).from_pretrained(base), lora)
    network.save_pretrained(folder / "adapter")
    network.merge_and_unload().save_pretrained(shutil.copytree(base, folder / "merged"))
    return folder / "merged"


@pytest.mark.parametrize("kind", ["moonshine", "qwen3_asr", "parakeet_tdt"])
def test_an_adapter_gives_the_adapted_models_text(tmp_path, table, kind):
    base = tmp_path / "base"
    save_parakeet(base) if kind == "parakeet_tdt" else saved(base, kind)
    merged = adapted(base, kind, tmp_path)
    assert heard(table, tmp_path / "adapter") == heard(table, merged) != heard(table, base)


def test_a_hub_model_may_have_an_older_adapter_beside_its_weights(tmp_path, table, monkeypatch):
    """As Granite Speech has, whose layers transformers has since renamed."""
    home = tmp_path / "hub" / "models--lab--speech"
    folder = saved(home / "snapshots" / ("a" * 40), "glmasr")
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(folder.name)
    merged = adapted(folder, "glmasr", tmp_path, target_modules=r".*language_model.*v_proj")
    expected = heard(table, merged)
    assert expected != heard(table, folder)
    shutil.copy(tmp_path / "adapter" / "adapter_config.json", folder)
    weights = load_file(tmp_path / "adapter" / "adapter_model.safetensors")
    old = {k.replace("model.language_model", "language_model.model"): v for k, v in weights.items()}
    assert all(key.startswith("base_model.model.language_model.model.") for key in old)
    save_file(old, folder / "adapter_model.safetensors")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(home.parent))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert heard(table, "lab/speech") == expected


def test_it_is_no_embedder(tmp_path, table):
    with pytest.raises(InputError, match="has no states that describe speech"):
        rows = fairhear.read(SYNTHETIC / "synthetic.csv").gather_every(4)
        rows = rows.with_columns(hypothesis="text")
        fairhear.audit(rows, embedder=saved(tmp_path, "moonshine"))
