"""A small untrained model of each family that writes with `generate`, with its real processor.

Only the vocabularies and the chat templates, which real models bring, are made up.
"""

import base64
import io
import json
import re

import torch
import transformers as hf
from tiny_models import word_tokenizer

WORDS = [f"w{n}" for n in range(200)]
LANGUAGES = ["<|en|>", "<|fr|>", "<|lang:eng_latn|>", "<|lang:fra_latn|>", "__eng__", "__fra__"]
TOKENS = [
    "<s>",
    "<pad>",
    "</s>",
    "<unk>",
    "<audio>",
    "<from>",
    "<to>",
    *LANGUAGES,
    *WORDS,
    "<blank>",
]
# The last that matches a setting's name gives its value.
SIZES = {
    r".*(hidden_size|_dim|_dimension|d_model|intermediate_size|channels)": 32,
    r"(num_|encoder_|decoder_|speech_encoder_)\w*layers": 2,
    r".*_heads": 2,
    r"head_dim|dim_head": 16,
    r"vocab_size": len(TOKENS),
    r"(decoder_start|bos)_token_id": 0,
    r"pad_token_id": 1,
    r"eos_token_id": 2,
    r"audio_token_(id|index)": 4,
    r"audio_bos_token_id": 5,
    r"audio_eos_token_id": 6,
    r"blank_token_id": len(TOKENS) - 1,
    r"initializer_range|init_std": 0.2,
    r"tie_word_embeddings": False,
    r"num_conv_pos_embedding_groups": 2,
    r"conv_dim": [16] * 7,
    r"layer_types": None,
    r"word_(timestamp|boundary)_layer": 0,
    r"depths": [1] * 7,
    r"num_filters|upsample_groups": 2,
    r"num_timestamp_prediction_layers": 1,
}
KEPT = r".*input_dim|(audio_|input_)?channels|tdnn_dim|num_feat_extract_layers"
# The audio, then any language or text, and no word that is not in the vocabulary.
TEMPLATE = """{% for message in messages %}{% for part in message.content %}
{%- if part.type == 'audio' %}w0 AUDIO {% elif part.source_language or part.language %}
{%- set code = part.source_language or part.language %}<|{{ code }}|> <|lang:{{ code }}|> {{ code }}
{%- else %} {{ part.text }}{% endif %}{% endfor %}{% endfor %} w5"""


def shrunk(settings):
    small = {}
    for name, value in settings.items():
        sizes = [size for names, size in SIZES.items() if re.fullmatch(names, str(name))]
        is_kept = not sizes or re.fullmatch(KEPT, name)
        small[name] = shrunk(value) if isinstance(value, dict) else value if is_kept else sizes[-1]
    return small


def tokenizer(**settings):
    marks = {"audio_token": "<audio>", "audio_bos_token": "<from>", "audio_eos_token": "<to>"}
    settings |= {"bos_token": "<s>", "eos_token": "</s>", "extra_special_tokens": marks}
    names = ["input_ids", "attention_mask"]
    tokens = [{"w1": "English<asr_text>", "w2": "French<asr_text>"}.get(t, t) for t in TOKENS]
    tokens = [{"w3": "英文", "w4": "中文"}.get(t, t) for t in tokens]
    return word_tokenizer(tokens, model_input_names=names, **settings)


def chat(kind, extractor, audio="<audio>", tokenizers=1, **settings):
    template = TEMPLATE.replace("AUDIO", audio)
    parts = (tokenizer() for _ in range(tokenizers))
    return [kind(extractor, *parts, chat_template=template, **settings)]


def pieces(folder):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(WORDS * 2 + [f"x{n}" for n in range(14)])]),
        model_writer=(model := io.BytesIO()),
        model_type="word",
        vocab_size=len(TOKENS),
        **{"bos_id": 0, "pad_id": 1, "eos_id": 2, "unk_id": 3, "minloglevel": 2},
    )
    (folder / "pieces.model").write_bytes(model.getvalue())
    (folder / "vocab.json").write_text(
        json.dumps({f"▁{t}" if t in WORDS else t: n for n, t in enumerate(TOKENS)})
    )
    return str(folder / "pieces.model")


def tekken(folder, version, **audio):
    """Mistral's tokenizer, with its special tokens where Voxtral has them."""
    from mistral_common.tokens.tokenizers.base import SpecialTokens

    names = [token.value for token in SpecialTokens]
    for token, place in {"<pad>": 11, "[AUDIO]": 24}.items():
        names[names.index(token)], names[place] = names[place], token
    special = [{"rank": n, "token_str": name, "is_control": True} for n, name in enumerate(names)]
    letters = (base64.b64encode(bytes([n])).decode() for n in range(256))
    spectrum = {"num_mel_bins": 128, "hop_length": 160, "window_size": 400}
    settings = {
        "config": {
            "pattern": ".",
            "default_vocab_size": 356,
            "default_num_special_tokens": 100,
            "version": version,
        },
        "vocab": [{"rank": n, "token_bytes": b, "token_str": None} for n, b in enumerate(letters)],
        "special_tokens": special,
        "audio": {"sampling_rate": 16000, "frame_rate": 12.5, "audio_encoding_config": spectrum}
        | audio,
    }
    (folder / "tekken.json").write_text(json.dumps(settings))
    return hf.MistralCommonBackend(folder / "tekken.json")


def parts_of(kind, folder):
    """What is saved beside the weights."""
    whisper, marked = hf.WhisperFeatureExtractor(feature_size=128), {"audio_token": "<audio>"}
    bounded = marked | {"audio_bos_token": "<from>", "audio_eos_token": "<to>"}
    match kind:
        case "audioflamingo3":
            return chat(hf.AudioFlamingo3Processor, whisper, **marked)
        case "canary":
            return chat(hf.CanaryProcessor, hf.ParakeetFeatureExtractor(128), audio="")
        case "cohere_asr":
            return [hf.CohereAsrProcessor(hf.CohereAsrFeatureExtractor(), tokenizer())]
        case "cohere_asr_v2":
            return chat(hf.CohereAsrV2Processor, hf.CohereAsrFeatureExtractor(), "", tokenizers=2)
        case "fun_asr_nano":
            return chat(hf.FunAsrNanoProcessor, hf.FunAsrNanoFeatureExtractor(), **marked)
        case "glmasr":
            return chat(hf.GlmAsrProcessor, whisper, **marked)
        case "granite_speech" | "granite_speech_plus":
            words = tokenizer(chat_template="{{ messages[0].content }}", padding_side="left")
            return [
                hf.GraniteSpeechProcessor(
                    hf.GraniteSpeechFeatureExtractor(), words, chat_template=words.chat_template
                )
            ]
        case "kyutai_speech_to_text":
            extractor = hf.KyutaiSpeechToTextFeatureExtractor(audio_delay_seconds=0.5)
            return [hf.KyutaiSpeechToTextProcessor(extractor, tokenizer())]
        case "moonshine" | "speech-encoder-decoder":
            return [hf.Wav2Vec2FeatureExtractor(return_attention_mask=True), tokenizer()]
        case "moonshine_streaming":
            extractor = hf.Wav2Vec2FeatureExtractor(return_attention_mask=True, do_normalize=False)
            return [hf.MoonshineStreamingProcessor(extractor, tokenizer())]
        case "moss_transcribe_diarize":
            extractor = hf.MossTranscribeDiarizeFeatureExtractor()
            return chat(hf.MossTranscribeDiarizeProcessor, extractor, **bounded)
        case "nemo_speechlm":
            extractor = hf.NemotronAsrStreamingFeatureExtractor(128)
            return chat(hf.Nemotron3_5TranscribeProcessor, extractor, tokenizers=2, **marked)
        case "nemotron3_5_asr":
            return [
                hf.Nemotron3_5AsrProcessor(hf.NemotronAsrStreamingFeatureExtractor(), tokenizer())
            ]
        case "nemotron_asr_streaming":
            return [
                hf.NemotronAsrStreamingProcessor(
                    hf.NemotronAsrStreamingFeatureExtractor(), tokenizer()
                )
            ]
        case "omniasr":
            return chat(hf.OmniASRProcessor, hf.OmniASRFeatureExtractor(), **marked)
        case "qwen3_asr":
            return chat(hf.Qwen3ASRProcessor, hf.Qwen3ASRFeatureExtractor())
        case "seamless_m4t" | "seamless_m4t_v2":
            return [hf.SeamlessM4TFeatureExtractor(), tokenizer()]
        case "speech_to_text":
            model = pieces(folder)
            words = hf.Speech2TextTokenizer(str(folder / "vocab.json"), model)
            return [hf.Speech2TextProcessor(hf.Speech2TextFeatureExtractor(), words)]
        case "speecht5":
            return [
                hf.SpeechT5Processor(
                    hf.SpeechT5FeatureExtractor(), hf.SpeechT5Tokenizer(pieces(folder))
                )
            ]
        case "vibevoice_asr":
            extractor = hf.VibeVoiceAcousticTokenizerFeatureExtractor()
            return chat(hf.VibeVoiceAsrProcessor, extractor, **bounded)
        case "voxtral":
            return [hf.VoxtralProcessor(whisper, tekken(folder, "v7", chunk_length_s=30))]
        case "voxtral_realtime":
            times = {
                "transcription_delay_ms": 480,
                "streaming_look_ahead_ms": 2.5,
                "streaming_look_back_ms": 52.5,
            }
            words = tekken(
                folder,
                "v13",
                transcription_format="streaming",
                streaming_n_left_pad_tokens=2,
                **times,
            )
            return [hf.VoxtralRealtimeProcessor(hf.VoxtralRealtimeFeatureExtractor(), words)]


def config_of(kind):
    if kind == "speech-encoder-decoder":
        halves = hf.Wav2Vec2Config(), hf.BertConfig()
        config = hf.SpeechEncoderDecoderConfig.from_encoder_decoder_configs(
            *halves, decoder_start_token_id=0, eos_token_id=2, pad_token_id=1
        )
    else:
        config = hf.AutoConfig.for_model(kind)
    small = shrunk(config.to_dict())
    if kind.startswith("voxtral"):
        small["text_config"] |= {"vocab_size": 356, "pad_token_id": 11}
        small["audio_config"]["intermediate_size"] = 4 * 32
        small["audio_token_id"] = 24
    elif kind == "fun_asr_nano":
        small["adaptor_config"]["intermediate_size"] = 8
    elif kind == "nemo_speechlm":
        small["text_config"] = shrunk(hf.LlamaConfig().to_dict())
    elif kind == "moonshine_streaming":
        small["encoder_config"]["sliding_windows"] = [[16, 4]] * 2
        small["num_key_value_heads"] = 2
    elif kind == "kyutai_speech_to_text":
        small |= {"num_codebooks": 2, "audio_pad_token_id": len(TOKENS) + 2 * 2049}
        small["codec_config"]["num_quantizers"] = 2
    return type(config).from_dict(small)


def loader_of(kind):
    loaders = hf.AutoModelForSpeechSeq2Seq, hf.AutoModelForRNNT, hf.AutoModelForSeq2SeqLM
    return next(
        each
        for each in (*loaders, hf.AutoModelForTDT)
        if hf.CONFIG_MAPPING[kind] in each._model_mapping
    )


def save_generative(folder, kind, **generation):
    torch.manual_seed(0)
    folder.mkdir(parents=True, exist_ok=True)
    network = loader_of(kind).from_config(config_of(kind))
    if kind.startswith("seamless"):
        codes = {code: TOKENS.index(f"__{code}__") for code in ("eng", "fra")}
        generation["text_decoder_lang_to_code_id"] = codes
    if "nemotron" in kind:
        generation["decoder_start_token_id"] = TOKENS.index("<blank>")
    for name, value in (generation | {"_from_model_config": False}).items():
        setattr(network.generation_config, name, value)
    for part in (network, *parts_of(kind, folder)):
        part.save_pretrained(folder)
    return folder
