"""Small untrained models of several Hugging Face architectures, saved as a user's would be."""

import json
from string import ascii_lowercase

import torch
import transformers as hf
from transformers.models.whisper.tokenization_whisper import LANGUAGES

VOCABULARY = {token: n for n, token in enumerate(["<pad>", "<unk>", "|", "'", *ascii_lowercase])}
SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}
WAVEFORM = {
    "conv_dim": (16,) * 7,
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 2,
}


def save_model(folder, architecture, seed=0, **settings):
    torch.manual_seed(seed)
    kind, extractor = getattr(hf, architecture), hf.Wav2Vec2FeatureExtractor()
    settings = {"vocab_size": len(VOCABULARY), "pad_token_id": 0} | settings
    if architecture.startswith("Wav2Vec2Bert"):
        extractor = hf.SeamlessM4TFeatureExtractor()
    elif architecture.startswith("SEW"):
        settings = WAVEFORM | {"conv_dim": (16,) * 13} | settings
    else:
        settings = WAVEFORM | settings
    kind(kind.config_class(**SMALL | settings)).save_pretrained(folder)
    extractor.save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps(VOCABULARY))
    hf.Wav2Vec2CTCTokenizer(folder / "vocab.json", bos_token=None, eos_token=None).save_pretrained(
        folder
    )
    return folder


def save_whisper(folder, width=32, layers=2, heads=2, words=50, positions=40):
    """It never ends its text, so it writes as many tokens as it has `positions` for."""
    torch.manual_seed(0)
    special = ["endoftext", "startoftranscript", *LANGUAGES, "translate", "transcribe"]
    special = [f"<|{name}|>" for name in (*special, "notimestamps")]
    tokens = {token: n for n, token in enumerate([*(f"Ġw{n}" for n in range(words)), *special])}
    end, start, *languages, translate, transcribe, plain = map(tokens.get, special)
    ids = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), end)
    ids |= {"decoder_start_token_id": start}
    sizes = {"layers": layers, "attention_heads": heads, "ffn_dim": 4 * width}
    config = hf.WhisperConfig(
        vocab_size=len(tokens),
        d_model=width,
        max_target_positions=positions,
        init_std=width**-0.5,
        tie_word_embeddings=False,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
        **ids,
    )
    network = hf.WhisperForConditionalGeneration(config)
    network.generation_config = hf.GenerationConfig(
        lang_to_id={f"<|{code}|>": n for code, n in zip(LANGUAGES, languages, strict=True)},
        task_to_id={"translate": translate, "transcribe": transcribe},
        no_timestamps_token_id=plain,
        is_multilingual=True,
        suppress_tokens=list(range(end, len(tokens))),
        **ids,
    )
    network.save_pretrained(folder)
    hf.WhisperFeatureExtractor().save_pretrained(folder)
    hf.WhisperTokenizer(
        tokens, [], pad_token=special[0], extra_special_tokens=special[1:]
    ).save_pretrained(folder)
    return folder
