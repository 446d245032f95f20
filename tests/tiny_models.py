"""Small untrained models of several Hugging Face architectures, saved as a user's would be."""

import json
from string import ascii_lowercase

import tokenizers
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


def word_tokenizer(tokens, kind=hf.TokenizersBackend, **settings):
    """Each token is a word, and those in angle brackets are special."""
    model = tokenizers.models.WordLevel({token: n for n, token in enumerate(tokens)}, "<unk>")
    backend = tokenizers.Tokenizer(model)
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    backend.add_special_tokens([token for token in tokens if token.startswith("<")])
    return kind(tokenizer_object=backend, unk_token="<unk>", pad_token="<pad>", **settings)


def save_parakeet(folder, head="TDT", **encoder):
    """`head` is TDT, RNNT or CTC."""
    torch.manual_seed(0)
    words = [f"w{n}" for n in range(20)]
    tokens = ["<unk>", *words, "<pad>", *["<blank>"] * (head != "CTC")]
    blank = len(tokens) - 1
    settings = {"vocab_size": len(tokens), "pad_token_id": tokens.index("<pad>")}
    if head != "CTC":
        settings |= {"blank_token_id": blank, "decoder_hidden_size": 16, "max_symbols_per_step": 3}
    encoder = SMALL | {"subsampling_conv_channels": 8} | encoder
    kind = getattr(hf, f"ParakeetFor{head}")
    network = kind(kind.config_class(encoder_config=encoder, **settings))
    with torch.no_grad():
        # As they start, biases and batch statistics would hide a step that leaves them out.
        for name, values in network.state_dict().items():
            if name.endswith(("bias", "running_mean", "running_var")):
                values += 0.03 * torch.randn_like(values)
            elif values.ndim > 1:
                # The sound must outweigh what all frames share, or all give the same token.
                values.normal_(std=(3 if "subsampling" in name else 1) * values[0].numel() ** -0.5)
                values -= values.mean(dim=tuple(range(1, values.ndim)), keepdim=True)
        if head != "CTC":
            # Blanks come between the tokens, and each token depends on those before.
            network.decoder.embedding.weight *= 10
            network.decoder.decoder_projector.weight *= 5
            network.joint.head.bias[blank] += 0.5
            network.generation_config.decoder_start_token_id = blank
        if head == "TDT":
            network.generation_config.suppress_tokens = [*range(blank + 1, blank + 6)]
    network.save_pretrained(folder)
    tokenizer = word_tokenizer(tokens, hf.ParakeetTokenizer)
    hf.ParakeetProcessor(hf.ParakeetFeatureExtractor(), tokenizer).save_pretrained(folder)
    return folder
