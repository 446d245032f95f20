"""Outputs in a script or a language that is not the corpus's.

The corpus's own texts say what is expected, since `--language` is often left at its default and
cannot name a mixture. Each test asks for much evidence: bad English is not another language.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from string import ascii_letters
from typing import Any

import polars as pl
import regex

from fairhear.languages import subtags
from fairhear.scoring.scripts import apart, script_of
from fairhear.scoring.texts import beyond_ascii
from fairhear.scoring.units import UNSPACED

_SAMPLE, _IDENTIFIED, _CHARACTERS = 20_000, 1000, 500
# The share of the texts that makes a script or language the corpus's. Outputs need more, since
# the failures are among them.
_OF_REFERENCES, _OF_OUTPUTS = 0.01, 0.25
_FEWEST_WORDS, _FEWEST_LETTERS = 3, 8
_LIKELY, _RULED_OUT = 0.75, 1e-3
# Ancient Greek and Hebrew, and no language at all.
_NOT_SPOKEN = ("grc", "hbo", "zxx")
_WORD = r"\p{L}[\p{L}\p{M}]*"
# As in 5 μm.
_SYMBOL = regex.compile(r"(?<!\p{Greek})[µ\p{Greek}](?!\p{Greek})")
_NAME = regex.compile(r"(?<=\w\W+)\b\p{Lu}\p{Ll}\w*")
_LATIN, _KANA = "Latin", "Kana"
_SAME_SCRIPT = {
    "Hiragana": _KANA,
    "Katakana": _KANA,
    "simplified Han": "Han",
    "traditional Han": "Han",
}


def wrong_language(
    outputs: pl.Series, language: str, references: pl.Series | None = None, *, paired: bool = False
) -> pl.Series:
    """Which outputs are in another script, even in part, or wholly in another language.

    `references` are the corpus's transcripts. If `paired`, each is that of the output beside it.
    Without any, most of the outputs are taken to be right. A null output is not judged.
    """
    is_trusted = references is not None and bool(references.str.contains(r"\p{L}").any())
    known = (references if references is not None and is_trusted else outputs).drop_nulls()
    known = known.sample(min(len(known), _SAMPLE), seed=0, shuffle=True).str.head(_CHARACTERS)
    expected = _Expected(known.filter(known.str.contains(r"\p{L}")), is_trusted, language)
    said = references if references is not None and paired else pl.repeat("", len(outputs))
    rows = pl.DataFrame({"output": outputs.cast(pl.String)}).with_columns(said=said)
    rows = rows.with_row_index("row").drop_nulls("output").fill_null("")
    wrong = [*_in_other_scripts(rows, expected), *_in_other_languages(rows, expected, paired)]
    return pl.int_range(len(outputs), eager=True).is_in(wrong)


@dataclass(frozen=True)
class _Expected:
    texts: pl.Series
    is_trusted: bool
    stated: str

    @cached_property
    def scripts(self) -> set[str]:
        wide = self.texts.filter(beyond_ascii(self.texts))
        counts = Counter(script for text in wide for script in _scripts(text))
        counts[_LATIN] += len(self.texts) - len(wide)
        usual = self._usual(counts, len(self.texts))
        # The stated language's script is right however seldom it is used.
        for script in counts.keys() - usual - {_LATIN}:
            words = (word for text in wide for word in text.split() if script in _scripts(word))
            if _identify(" ".join(words)).get(subtags(self.stated)[0], 0) >= _RULED_OUT:
                usual.add(script)
        return usual

    @cached_property
    def _identified(self) -> list[tuple[str, dict[str, float]]]:
        found = ((text, _identify(text)) for text in self.texts.head(_IDENTIFIED))
        return [(text, chances) for text, chances in found if chances]

    @cached_property
    def is_mixed(self) -> bool:
        """Whether some texts are plainly not in the commonest language."""
        counts = Counter(_first(chances) for _, chances in self._identified)
        return any(
            sum(each[main] < _RULED_OUT for _, each in self._identified)
            >= _OF_REFERENCES * counts.total()
            for main, _ in counts.most_common(1)
        )

    @cached_property
    def languages(self) -> set[str]:
        """For a language that the identifier lacks, all those that it is taken for."""
        counts = Counter(_first(chances) for _, chances in self._identified)
        return self._usual(counts, counts.total()) | {subtags(self.stated)[0]}

    @cached_property
    def vocabulary(self) -> pl.Series:
        texts = self.texts
        if not self.is_trusted:
            usual = [
                text for text, chances in self._identified if _first(chances) in self.languages
            ]
            texts = pl.Series(usual, dtype=pl.String)
        return _words(texts).explode().drop_nulls().unique()

    def _usual(self, counts: Counter[str], texts: int) -> set[str]:
        least = (_OF_REFERENCES if self.is_trusted else _OF_OUTPUTS) * texts
        least = min(least, max(counts.values(), default=0))
        return {name for name, count in counts.items() if count and count >= least}


def _in_other_scripts(rows: pl.DataFrame, expected: _Expected) -> Iterable[int]:
    if len(expected.scripts) == 1:
        (usual,) = expected.scripts
        letters = rows.select(pl.concat_str("output", "said")).to_series()
        present = set("".join(letters.filter(beyond_ascii(letters)))) | set(ascii_letters)
        others = [letter for letter in present if _scripts(letter * 2).keys() - {usual}]
        rows = rows.filter(letters.str.contains_any(others)) if others else rows.clear()
    for row, output, said in rows.iter_rows():
        ours, theirs = _scripts(output), _scripts(said)
        foreign = ours.keys() - theirs.keys() - expected.scripts
        # Names and borrowed words are written in Latin letters in every script.
        mostly_latin = ours[_LATIN] >= _FEWEST_LETTERS and 4 * ours[_LATIN] > 3 * ours.total()
        is_foreign = foreign - {_LATIN} or (foreign and mostly_latin)
        if is_foreign or _switches_script(ours, theirs):
            yield row


def _switches_script(ours: Counter[str], theirs: Counter[str]) -> bool:
    """The whole utterance is in another of the corpus's scripts."""
    # Japanese can write any word in kana.
    sides = [
        Counter({**side, "Han": side["Han"] + side[_KANA], _KANA: 0}) for side in (ours, theirs)
    ]
    enough = min(side.total() + side["Han"] for side in sides) >= _FEWEST_LETTERS
    return enough and apart(*sides) is not None


def _in_other_languages(rows: pl.DataFrame, expected: _Expected, paired: bool) -> Iterable[int]:
    rows = rows.with_columns(pl.col("output", "said").str.head(_CHARACTERS))
    words = _words(rows["output"]).list.unique()
    enough = words.list.len() >= _FEWEST_WORDS
    rows, words = rows.filter(enough), words.filter(enough)
    if rows.is_empty():
        return
    unknown = words.list.eval(
        pl.element().filter(~pl.element().is_in(expected.vocabulary.implode()))
    )
    rows = rows.with_columns(is_strange=2 * _letters(unknown) > _letters(words))
    unsaid = words.list.set_difference(_words(rows["said"]))
    rows = rows.filter(2 * _letters(unsaid) > _letters(words))
    if rows.height and not (paired and expected.is_mixed):
        rows = rows.filter("is_strange")
    for row, output, said, is_strange in rows.iter_rows():
        heard = _identify(output)
        if (language := _likely(heard)) is None:
            continue
        spoken = _identify(said)
        if language in expected.languages:
            # Translated into another of the corpus's languages.
            is_other = spoken.get(language, 1) < _RULED_OUT
            right = expected.languages & {_likely(spoken)} if is_other else set()
        else:
            right = expected.languages if is_strange else set()
        is_apart = right and sum(heard.get(each, 0) for each in right) < _RULED_OUT
        if is_apart and _likely(spoken) != language:
            yield row


def _words(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.extract_all(_WORD)


def _letters(words: pl.Series) -> pl.Series:
    return words.list.join("").str.len_chars()


def _scripts(text: str) -> Counter[str]:
    scripts: Counter[str] = Counter()
    for character, count in Counter(_SYMBOL.sub("", text)).items():
        if script := script_of(character):
            scripts[_SAME_SCRIPT.get(script, script)] += count
    return scripts


def _identify(text: str) -> dict[str, float]:
    """Each language's probability, highest first. Names and repeated words are no evidence."""
    words = dict.fromkeys(regex.findall(rf"{_WORD}(?:['’]{_WORD})?", _NAME.sub("", text).lower()))
    length = len(words) + len(regex.findall(UNSPACED, text))
    return dict(_identifier().rank(" ".join(words))) if length >= _FEWEST_WORDS else {}


def _first(probabilities: dict[str, float]) -> str:
    return next(iter(probabilities))


def _likely(probabilities: dict[str, float]) -> str | None:
    """With the runner-up's share, since kin such as Malay and Indonesian split the vote."""
    first_two = list(probabilities)[:2]
    return first_two[0] if sum(map(probabilities.__getitem__, first_two)) >= _LIKELY else None


@cache
def _identifier() -> Any:
    """Loaded only when an output is in doubt, since that takes half a second."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([name for name in identifier.labels if name not in _NOT_SPOKEN])
    return identifier
