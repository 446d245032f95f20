"""SRT and WebVTT. A file is one utterance, since no two systems cut their cues alike."""

import html
import io
import re
from collections.abc import Iterator

from fairhear.corpus.formats.text_file import TextFile, suffix_of
from fairhear.corpus.formats.transcripts import words
from fairhear.corpus.part import Part
from fairhear.errors import InputError

SUFFIXES = (".srt", ".vtt")
_TIME = r"[\d:]+[.,]\d+"
_CUE_TIMES = r"(?m)^[\d:., ]+--?>"
_WORD_TIME = re.compile(rf"<{_TIME}>")
# Other tags, such as <unk>, are left to the normaliser. Ruby text repeats the words under it.
_STYLE = re.compile(
    rf"(?i)<rt>.*?(</rt>|(?=</ruby>))|</?(b|i|u|s|c|v|font|lang|ruby)([. \t][^<>]*)?>|<{_TIME}>"
    r"|\{\\[^{}]*\}"
)


def looks_like(file: TextFile) -> bool:
    return bool(re.match(rf"\s*(WEBVTT\b|(\d+\s+)?{_TIME}\s*-->)", "\n".join(file.head(5))))


def read(file: TextFile) -> Part:
    return words.of_file(file.path, map(words.Word, _lines(file)))


def _lines(file: TextFile) -> Iterator[str]:
    cues = _cues(file)
    # Captions with word times scroll: a cue starts by showing the last line again.
    scrolls = any(map(_WORD_TIME.search, cues))
    last = None
    for cue in cues:
        for number, line in enumerate(filter(str.strip, cue.splitlines())):
            text = html.unescape(_STYLE.sub("", line)).strip()
            if text and not (scrolls and number == 0 and line.strip() == last):
                yield (last := text)


def _cues(file: TextFile) -> list[str]:
    import av

    is_vtt = suffix_of(file.path) == ".vtt" or file.data.lstrip().startswith(b"WEBVTT")
    data = file.data.replace(b"\r\n", b"\n")
    try:
        with av.open(io.BytesIO(data), "r", format="webvtt" if is_vtt else "srt") as container:
            cues = [bytes(packet).decode() for packet in container.demux() if packet.size]
    except av.FFmpegError:
        cues = []
    # At a broken cue, FFmpeg stops or takes the times for words, and says nothing.
    written = set(re.findall(rf"{_CUE_TIMES}.*\n.*\S", data.decode()))
    cues = [cue for cue in cues if not re.search(_CUE_TIMES, cue)]
    if len(cues) < len(written) or not (cues or re.search(rb"\A\s*(WEBVTT|\Z)|-->", data)):
        point = "." if is_vtt else ","
        raise InputError(
            f"{file.path} is not valid {'WebVTT' if is_vtt else 'SRT'}: only {len(cues):,} of its "
            "cues can be read. Each needs a line of times such as "
            f"00:00:01{point}000 --> 00:00:02{point}500, "
            "then its words, with no empty line among them."
        )
    return cues
