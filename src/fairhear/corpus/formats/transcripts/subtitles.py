"""SRT and WebVTT. Cues are not utterances, since no two systems cut theirs alike."""

import html
import io
import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

from fairhear.corpus.formats.text_file import TextFile, suffix_of
from fairhear.corpus.formats.transcripts import words
from fairhear.corpus.formats.transcripts.speaker_names import with_speakers
from fairhear.corpus.formats.transcripts.words import Word
from fairhear.corpus.part import Part
from fairhear.errors import InputError

SUFFIXES = (".srt", ".vtt")
_TIME = r"[\d:]+[.,]\d+"
_CUE_TIMES = r"(?m)^[\d:., ]+--?>"
_VOICE = re.compile(r"(?i)<v(?:\.[^\s<>]*)?[ \t]+([^<>]*)>")
_UNDERLINE = re.compile("</?u>")
_WORD_TIME = re.compile(rf"<{_TIME}>")
# Other tags, such as <unk>, are left to the normaliser. Ruby text repeats the words under it.
_STYLE = re.compile(
    rf"(?i)<rt>.*?(</rt>|(?=</ruby>))|</?(b|i|u|s|c|v|font|lang|ruby)([. \t][^<>]*)?>|<{_TIME}>"
    r"|\{\\[^{}]*\}"
)


def looks_like(file: TextFile) -> bool:
    return bool(re.match(rf"\s*(WEBVTT\b|(\d+\s+)?{_TIME}\s*-->)", "\n".join(file.head(5))))


def read(file: TextFile) -> Part:
    lines, notes = with_speakers(list(_lines(_cues(file))))
    return words.of_file(file.path, lines, *notes)


def _lines(cues: list[Word]) -> Iterator[Word]:
    """Each line, with its share of its cue's time."""
    scrolls, last = _scroll(cues), None
    for cue in _without_highlights(cues):
        lines = list(filter(str.strip, cue.word.splitlines()))
        if scrolls and lines and lines[0].strip() == last:
            del lines[0]
        spoken = [each for line in lines for each in _voices(line)]
        start, step = cue.start or 0, ((cue.end or 0) - (cue.start or 0)) / max(len(spoken), 1)
        for number, (speaker, last) in enumerate(spoken):
            yield Word(last, start + number * step, start + (number + 1) * step, speaker=speaker)


def _scroll(cues: list[Word]) -> bool:
    """Whether a cue starts by showing the last line again. As SRT, it has no word times."""
    if any(_WORD_TIME.search(cue.word) for cue in cues):
        return True
    shown = [lines for cue in cues if (lines := cue.word.strip().splitlines())]
    # A recogniser that loops repeats whole cues, and those count.
    again = [new[0] == old[-1] != new[-1] for old, new in pairwise(shown) if len(new) > 1]
    return sum(again) > max(1, len(again) / 2)


def _voices(line: str) -> Iterator[tuple[str | None, str]]:
    pieces = [None, *_VOICE.split(line)]
    for speaker, piece in zip(pieces[::2], pieces[1::2], strict=True):
        text = html.unescape(_STYLE.sub("", piece or "")).strip()
        if text or speaker:
            yield speaker and html.unescape(speaker).strip(), text


def _without_highlights(cues: list[Word]) -> Iterator[Word]:
    """Whisper can write a cue again for each of its words, with that word underlined."""
    for _, run in groupby(cues, key=lambda cue: _UNDERLINE.sub("", cue.word)):
        alike = list(run)
        marked = [cue.word for cue in alike if _UNDERLINE.search(cue.word)]
        if not marked:
            yield from alike
            continue
        for _ in range(marked.count(marked[0])):
            yield alike[0]._replace(end=alike[-1].end)


def _cues(file: TextFile) -> list[Word]:
    import av

    is_vtt = suffix_of(file.path) == ".vtt" or file.data.lstrip().startswith(b"WEBVTT")
    data = file.data.replace(b"\r\n", b"\n")
    try:
        with av.open(io.BytesIO(data), "r", format="webvtt" if is_vtt else "srt") as container:
            cues = [_cue(packet) for packet in container.demux() if packet.size]
    except av.FFmpegError:
        cues = []
    # At a broken cue, FFmpeg stops or takes the times for words, and says nothing.
    written = set(re.findall(rf"{_CUE_TIMES}.*\n.*\S", data.decode()))
    cues = [cue for cue in cues if not re.search(_CUE_TIMES, cue.word)]
    if len(cues) < len(written) or not (cues or re.search(rb"\A\s*(WEBVTT|\Z)|-->", data)):
        point = "." if is_vtt else ","
        raise InputError(
            f"{file.path} is not valid {'WebVTT' if is_vtt else 'SRT'}: only {len(cues):,} of its "
            "cues can be read. Each needs a line of times such as "
            f"00:00:01{point}000 --> 00:00:02{point}500, "
            "then its words, with no empty line among them."
        )
    return cues


def _cue(packet: Any) -> Word:
    start, length = (
        float((each or 0) * packet.time_base) for each in (packet.pts, packet.duration)
    )
    return Word(bytes(packet).decode(), start, start + length)
