"""Small untrained models of several Hugging Face architectures, saved as a user's would be."""

import json
from string import ascii_lowercase

import torch
import transformers as hf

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
    settings |= {"vocab_size": len(VOCABULARY), "pad_token_id": 0}
    if architecture.startswith("Wav2Vec2Bert"):
        extractor = hf.SeamlessM4TFeatureExtractor()
    elif architecture.startswith("SEW"):
        settings |= WAVEFORM | {"conv_dim": (16,) * 13}
    else:
        settings |= WAVEFORM
    kind(kind.config_class(**SMALL | settings)).save_pretrained(folder)
    extractor.save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps(VOCABULARY))
    hf.Wav2Vec2CTCTokenizer(folder / "vocab.json", bos_token=None, eos_token=None).save_pretrained(
        folder
    )
    return folder
