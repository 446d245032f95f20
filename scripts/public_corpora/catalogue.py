"""Each corpus, with its credit and terms, in the order in which they are prepared."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from public_corpora import speech, texts


@dataclass(frozen=True)
class Corpus:
    build: Callable[[Path, Path], None]
    credit: str
    checksum: str | None = None
    """Of the `checked` files, in the data behind the published figures."""
    checked: tuple[str, ...] = ("**/*.*",)
    place: str | None = None
    """Where it goes, if not in a folder of its name."""


_KALDI_TEXT = ("*/text", "*/utt2spk", "*/spk2gender", "*/spk2age")
CORPORA = {
    "an4": Corpus(
        speech.an4,
        "Carnegie Mellon University. Free for any purpose, on the terms in an4/LICENSE.",
        "93ba79662cacb72c",
        _KALDI_TEXT,
    ),
    "speechocean762": Corpus(
        speech.speechocean762,
        "Zhang et al., Interspeech 2021. CC BY 4.0 at OpenSLR, Apache-2.0 at Hugging Face.",
        "dd05b7453fe4173f",
        _KALDI_TEXT,
    ),
    "edacc": Corpus(
        texts.edacc,
        "The Edinburgh International Accents of English Corpus, CC BY-SA. "
        f"Hypotheses from {texts.EDACC.name}, MIT.",
        "779af85a2bf5243d",
    ),
    "crowdspeech": Corpus(
        texts.crowdspeech,
        "Pavlichenko, Stelmakh and Ustalov, 2021. CC BY 4.0.",
        "c14ed709b4520bd4",
    ),
    "earnings21": Corpus(
        texts.earnings21,
        "Del Rio et al., Interspeech 2021. CC BY-SA 4.0.",
        "e410cc3dfbbd134c",
    ),
    "census": Corpus(
        texts.census,
        f"US Census Bureau, public domain. The shares of 2010 are from {texts.SURGEO.name}, MIT.",
        "942c6ef7bd67bb98",
    ),
    "sclite": Corpus(
        texts.sclite,
        f"NIST's Scoring Toolkit, on the terms in LICENSE.md of {texts.SCTK.name}.",
        "0588e8542703a7d5",
    ),
    "formats": Corpus(
        texts.formats,
        "Test files of Lhotse (Apache-2.0) and praatIO (MIT), and a manifest of AN4 from "
        "Issikul/russian_asr (AN4's terms).",
    ),
    "sample.parquet": Corpus(
        speech.sample_parquet,
        "speechocean762's sample, with model-made hypotheses, confidences and embeddings.",
        place="speechocean762/sample.parquet",
    ),
}
