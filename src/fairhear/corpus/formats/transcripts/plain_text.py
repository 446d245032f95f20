"""A transcript as it is typed or exported, with times and speakers' names among its words."""

import regex

from fairhear.corpus.formats.transcripts.phrases import number
from fairhear.corpus.formats.transcripts.speaker_names import NAME, with_speakers
from fairhear.corpus.formats.transcripts.words import Word
from fairhear.notes import Note

_CLOCK = r"(?:\d{1,2}:)?\d{1,3}:\d\d(?:[.,]\d{1,3})?"
_SPAN = rf"(?P<time>{_CLOCK})(?:\s*(?:-+>|[-–])\s*{_CLOCK})?"
_BRACKETED = regex.compile(rf"[\[(]{_SPAN}[\])]:?\s*")
# The name is a heading, as in `Ana Ruiz  0:03`, or a label, as in `Ana (00:03):`.
_BARE = regex.compile(
    rf"{_SPAN}(?:\s+|$)|(?P<name>{NAME})\s+(?:{_SPAN}$|[\[(]{_SPAN}[\])](?::\s*|$))"
)
_TIMES = Note("times-in-lines", "Times at the start of lines, such as 00:01:05, are not words.")


def spoken_lines(text: str) -> tuple[list[Word], list[Note]]:
    written = [line.strip() for line in text.splitlines() if line.strip()]
    bare = [_BARE.match(line) for line in written]
    times = [number(found["time"].replace(",", ".")) or 0 for found in bare if found]
    # People say times too, but they do not begin line after line with ever later ones.
    is_stamped = len(times) > 1 and times == sorted(times) and 4 * len(times) > len(written)
    lines, notes = [], []
    for line, found in zip(written, bare, strict=True):
        if stamp := _BRACKETED.match(line) or (is_stamped and found):
            name = stamp.groupdict().get("name")
            line, notes = f"[{name}]: " * bool(name) + line[stamp.end() :], [_TIMES]
        lines.append(Word(line))
    lines, named = with_speakers(lines)
    return [line for line in lines if line.word], notes + named
