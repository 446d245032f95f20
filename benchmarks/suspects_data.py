"""The corpora in which `suspects.py` plants wrong transcripts."""

import polars as pl
import soundfile
import soxr

import fairhear
from fairhear.audio.clips import clips
from fairhear.models.aligners.phones import align_rows

_RATE, _NARROW_RATE, _MARGIN = 16_000, 8000, 0.03
_SPEAKERS = 6


def speechocean(corpora, part):
    speakers = fairhear.read(corpora / "speechocean762" / part)["speaker"]
    sample = fairhear.read(corpora / "speechocean762" / "sample")
    return sample.filter(pl.col("speaker").is_in(speakers.implode()))


def an4(corpora):
    return fairhear.read([corpora / "an4" / "train", corpora / "an4" / "test"])


def single_words(corpora, part, folder):
    """Each word of six of AN4's speakers, cut out as a clip of its own at 8 kHz."""
    table = fairhear.read(corpora / "an4" / part)
    speakers = table["speaker"].unique().sort()
    chosen = speakers.gather_every(len(speakers) // _SPEAKERS).head(_SPEAKERS)
    table = table.filter(pl.col("speaker").is_in(chosen.implode()))
    alignments = align_rows(table, table["text"].str.to_lowercase().to_list(), {})[0]
    folder.mkdir(exist_ok=True)
    rows = []
    for clip, speaker, aligned in zip(clips(table), table["speaker"], alignments, strict=True):
        samples = clip.load(_RATE)
        for word, (start, end) in zip(aligned.words, aligned.word_spans, strict=True):
            cut = samples[max(round((start - _MARGIN) * _RATE), 0) : round((end + _MARGIN) * _RATE)]
            path = folder / f"{clip.id}-{start:.2f}.wav"
            soundfile.write(path, soxr.resample(cut, _RATE, _NARROW_RATE), _NARROW_RATE)
            rows.append((path.stem, speaker, str(path), word.upper()))
    return pl.DataFrame(rows, schema=["id", "speaker", "audio", "text"], orient="row")
