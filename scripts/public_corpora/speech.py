"""The corpora with audio, as Kaldi directories.

A builder makes `out`, and may put scratch files beside it. `corpora` has those already prepared.
"""

import re
from pathlib import Path

import polars as pl
import soundfile
from public_corpora.download import Repository, save

import fairhear
from fairhear.cohorts.embeddings import Embedder

AN4 = Repository("cmusphinx/an4", "b567d132f43304e70a2b2eca6077f22255311812")
SPEECHOCEAN = Repository("jimbozhang/speechocean762", "613968e3b0b789fc33936fb5eba1973176ba7d11")
RECOGNISER = "facebook/wav2vec2-base-960h"
SPLITS = ("train", "test")
# Six of each speaker's twenty utterances.
SAMPLE = slice(0, 18, 3)


def an4(out: Path, corpora: Path) -> None:
    source = AN4.unpack(out.parent)
    save((source / "LICENSE").read_bytes(), out / "LICENSE")
    for split in SPLITS:
        transcripts = _sphinx_transcripts(source / f"etc/an4_{split}.transcription")
        texts, speakers, audio = {}, {}, {}
        for file in (source / f"etc/an4_{split}.fileids").read_text().split():
            name = Path(file).name
            prompt, speaker, microphone = name.split("-")
            # Kaldi wants an id to start with its speaker.
            utterance = f"{speaker}-{prompt}-{microphone}"
            texts[utterance], speakers[utterance] = transcripts[name], speaker
            audio[utterance] = f"audio/{speaker}/{name}.wav"
            save((source / f"wav/{file}.wav").read_bytes(), out / audio[utterance])
        # AN4 records no gender, but its speaker codes start with f or m.
        genders = {speaker: speaker[0] for speaker in speakers.values()}
        tables = {"text": texts, "utt2spk": speakers, "wav.scp": audio, "spk2gender": genders}
        _write_kaldi(tables, out / split)


def speechocean762(out: Path, corpora: Path) -> None:
    source = SPEECHOCEAN.unpack(out.parent)
    out.mkdir()
    for name in ("WAVE", *SPLITS):
        (source / name).rename(out / name)

    def both_splits(name: str) -> dict[str, str]:
        lines = (line for split in SPLITS for line in (out / split / name).read_text().splitlines())
        return dict(line.split(maxsplit=1) for line in lines)

    kept = [id_ for ids in both_splits("spk2utt").values() for id_ in ids.split()[SAMPLE]]
    tables = {name: both_splits(name) for name in ("spk2age", "spk2gender")}
    for name in ("text", "utt2spk", "wav.scp"):
        table = both_splits(name)
        tables[name] = {id_: table[id_] for id_ in kept}
    _write_kaldi(tables, out / "sample")


def sample_parquet(out: Path, corpora: Path) -> None:
    sample = corpora / "speechocean762" / "sample"
    if not sample.is_dir():
        raise fairhear.InputError("It is made from speechocean762. Prepare that first.")
    embedder = Embedder.named("ge2e", lead=None, language="en")
    table = fairhear.transcribe(sample, model=RECOGNISER).table
    embeddings, _ = embedder.embed(table, "auto")
    seconds = [soundfile.info(path).duration for path in table["audio"]]
    table = table.with_columns(duration=pl.Series(seconds), embedding=embeddings)
    columns = ["id", "speaker", "text", "hypothesis", "confidence", "duration", "age", "gender"]
    table.select(*columns, "embedding").write_parquet(out)


def _sphinx_transcripts(path: Path) -> dict[str, str]:
    """A line is `<s> WORDS </s> (name)`, and the two marks may be missing."""
    lines = re.findall(r"^(.*)\((\S+)\)\s*$", path.read_text(), re.MULTILINE)
    return {name: " ".join(re.sub("</?s>", "", words).split()) for words, name in lines}


def _write_kaldi(tables: dict[str, dict[str, str]], folder: Path) -> None:
    utterances: dict[str, list[str]] = {}
    for id_, speaker in sorted(tables["utt2spk"].items()):
        utterances.setdefault(speaker, []).append(id_)
    spk2utt = {speaker: " ".join(ids) for speaker, ids in utterances.items()}
    for name, table in (tables | {"spk2utt": spk2utt}).items():
        lines = (f"{key} {value}\n" for key, value in sorted(table.items()))
        save("".join(lines).encode(), folder / name)
