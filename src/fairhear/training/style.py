"""Capitals and punctuation: which of them transcripts have, and lending a model's to a corpus."""

from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher

import polars as pl
import regex

from fairhear.scoring.texts import tidy

_TAG = r"\[[^\]]*\]|<[^>]*>"
_USUAL = 0.9
_SAMPLE = 2000
# In scripts without spaces each letter is a word. The marks that close a word come with it.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"(?V1)([{_UNSPACED}]\p{{M}}*|[[\w'’\-]--[{_UNSPACED}]]+)"
    r"((?:\p{Terminal_Punctuation}(?![[\w]--[" + _UNSPACED + r"]]))*)"
)
_ENDS_SENTENCE = regex.compile(r"\p{Sentence_Terminal}")


def without_tags(texts: pl.Series) -> pl.Series:
    return tidy(texts.str.replace_all(_TAG, " "))


@dataclass(frozen=True)
class Style:
    """Each is false if nine transcripts in ten do without it."""

    digits: bool
    punctuation: bool
    upper_case: bool
    lower_case: bool

    @classmethod
    def of(cls, texts: pl.Series) -> "Style":
        sample = without_tags(texts.gather_every(max(1, len(texts) // _SAMPLE)))
        sample = sample.filter(sample != "")

        def has(pattern: str) -> bool:
            return not len(sample) or (~sample.str.contains(pattern)).sum() < _USUAL * len(sample)

        return cls(has(r"\d"), has(r"[\p{P}--['’\-]]"), has(r"\p{Lu}"), has(r"\p{Ll}"))

    @property
    def is_of_one_case(self) -> bool:
        return self.upper_case != self.lower_case

    @property
    def is_plain(self) -> bool:
        return self.is_of_one_case or not self.punctuation


def in_style_of_model(references: pl.Series, hypotheses: pl.Series) -> pl.Series:
    """The references' words, with the capitals and punctuation that they lack and the model writes.

    A model tuned on bare words would stop writing either.
    """
    ours, theirs = Style.of(references), Style.of(hypotheses)
    heard = [_WORD.findall(text or "") for text in hypotheses]
    writer = _Writer(ours, theirs, _usual_spellings(heard))
    return pl.Series(map(writer.write, references, heard), dtype=pl.String)


Words = list[tuple[str, str]]


@dataclass(frozen=True)
class _Writer:
    corpus: Style
    model: Style
    spellings: dict[str, str]

    def write(self, reference: str, heard: Words) -> str:
        words = _WORD.findall(reference)
        partners = _partners(words, heard)
        written, opens = [], True
        for place, (word, mark) in enumerate(words):
            if self.corpus.is_of_one_case:
                word = self._cased(word, opens, heard, partners.get(place))
            if not self.corpus.punctuation and not mark:
                mark = _mark_after(place, len(words), heard, partners)
            written.append(word + mark)
            opens = bool(_ENDS_SENTENCE.search(mark))
        in_turn = iter(written)
        return str(_WORD.sub(lambda _: next(in_turn), reference))

    def _cased(self, word: str, opens: bool, heard: Words, partner: int | None) -> str:
        if self.model.is_of_one_case:
            return word.upper() if self.model.upper_case else word.lower()
        if partner is None or _opens_sentence(heard, partner):
            word = self.spellings.get(word.lower(), word.lower())
        else:
            word = heard[partner][0]
        return word[0].title() + word[1:] if opens else word


def _partners(words: Words, heard: Words) -> dict[int, int]:
    """For each word that the model heard rightly, its place in what the model wrote."""
    ours, theirs = ([word.lower() for word, _ in each] for each in (words, heard))
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    return {a + step: b + step for a, b, size in blocks for step in range(size)}


def _mark_after(place: int, count: int, heard: Words, partners: dict[int, int]) -> str:
    """The model's, if it heard the word on either side of it."""
    if place == count - 1:
        return heard[-1][1] if heard else ""
    before = partners.get(place, partners.get(place + 1, 0) - 1)
    return heard[before][1] if 0 <= before < len(heard) - 1 else ""


def _opens_sentence(words: Words, place: int) -> bool:
    return place == 0 or bool(_ENDS_SENTENCE.search(words[place - 1][1]))


def _usual_spellings(heard: list[Words]) -> dict[str, str]:
    """Each word as the model most often writes it inside a sentence: Paris, I, dog."""
    counts = Counter(
        word
        for words in heard
        for place, (word, _) in enumerate(words)
        if not _opens_sentence(words, place)
    )
    return {word.lower(): word for word, _ in reversed(counts.most_common())}
