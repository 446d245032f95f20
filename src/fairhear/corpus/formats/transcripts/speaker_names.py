"""Speakers' names that are typed into lines of a transcript: `ANA:`, `[SPEAKER_00]:`, `>> Ana:`."""

from collections import Counter
from collections.abc import Sequence

import regex

from fairhear.corpus.formats.transcripts.words import Word
from fairhear.notes import Note

_NUMBERED = r"(?i:speaker|spk)[ _]?(?:\d+|[A-Z?])\b"
_PART = r"[\p{Lu}\p{Lo}][\p{L}\p{M}\p{N}.'’_-]*"
NAME = rf"{_PART}(?:,? (?:{_PART}|\d+|de[lr]?|van|von|da|di|la|bin|al)){{0,3}}(?: \([^()]*\))?"
_COLON = r"(?::(?:\s+|$)|：\s*)"
_LABEL = regex.compile(
    r"(?P<change>>>+\s*)?(?:[-–—]\s*(?=\D))?(?:"
    rf"[\[(](?P<sure>[^\[\]()]{{1,40}})[\])]{_COLON}"
    rf"|[\[(](?P<sure>{_NUMBERED})[\])]\s*"
    rf"|(?P<sure>{_NUMBERED})(?:\s+\(?[\d:]+\d\)?:?(?:\s+|$)|{_COLON})"
    rf"|(?P<name>{NAME}){_COLON})"
)
_CHANGE = regex.compile(r"^(?:>>+|[-–—](?=\s+\D))\s*")
# People say these before a colon.
_SPOKEN = regex.compile(
    r"(?i)note|warning|caution|remember|reminder|question|answer|example|update|look|listen|ok|okay"
    r"|first|second|third|finally|next|one|two|three|(step|tip|rule|chapter|part|number)( \S+)?"
)
_TAKEN = Note(
    "names-in-lines", "Speakers' names at the start of lines, such as ANA:, are not words."
)
_KEPT = Note(
    "names-may-be-words",
    "Some lines start with a word and a colon, too seldom to be surely a speaker's name, so it "
    "counts as spoken. Write a name as [Ana]: to show that it is one.",
)


def with_speakers(lines: Sequence[Word]) -> tuple[list[Word], list[Note]]:
    """The lines without the names, each with the speaker who was last named."""
    labels = [_LABEL.match(line.word.replace("\xa0", " ")) for line in lines]
    names = _names(lines, labels)
    spoken, notes, speaker = [], set(), None
    for line, label in zip(lines, labels, strict=True):
        text = line.word
        if label and (label["sure"] or label["name"] in names):
            text, speaker = text[label.end() :], label["sure"] or label["name"]
            notes.add(_TAKEN)
        elif label and not _SPOKEN.fullmatch(label["name"]):
            notes.add(_KEPT)
        speaker = line.speaker or speaker
        spoken.append(line._replace(word=_CHANGE.sub("", text), speaker=speaker))
    return spoken, sorted(notes)


def _names(lines: Sequence[Word], labels: Sequence[regex.Match[str] | None]) -> set[str]:
    """Capitals among small letters show a name, and so does a transcript that names throughout."""
    found = [label for label in labels if label and label["name"]]
    found = [label for label in found if not _SPOKEN.fullmatch(label["name"])]
    counts = Counter(label["name"] for label in found)
    is_sure = sum(bool(label and label["sure"]) for label in labels)
    opens = bool(found) and found[0] is labels[0]
    returning = sum(times > 1 for times in counts.values())
    # Where the speakers are marked in another way, what stands before a colon was said.
    is_marked = is_sure > len(found) or any(line.speaker for line in lines)
    if not is_marked and ((opens and len(found) > 1) or returning > 1):
        return set(counts)
    has_small_letters = any(line.word != line.word.upper() for line in lines)
    return {
        label["name"]
        for label in found
        if label["change"] or (label["name"].isupper() and has_small_letters and not is_marked)
    }
