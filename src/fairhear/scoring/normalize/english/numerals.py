"""Find the numerals in English text, and put their readings in their place."""

import re
from collections.abc import Callable
from functools import lru_cache

import regex

from fairhear.scoring.choices import either
from fairhear.scoring.normalize.digits import NUMERAL
from fairhear.scoring.normalize.english import phrases
from fairhear.scoring.normalize.english.lexicon import SIGNS
from fairhear.scoring.normalize.english.phrases import CURRENCIES, MONTHS, UNITS, Fields

_SPACED = r"(?<![\d,.:/-])[1-9]\d{0,2}(?: \d{3})+(?![\w:/]|,\d)"
# After a currency sign, "$5 100 times" is likelier than "$5 100".
_WHOLE = (
    rf"(?:(?=\d+ (?:0\d\d|\d{{3}} \d{{3}})\b){_SPACED}"
    r"|[1-9]\d{0,2}(?:,\d{3})+(?!\d)|[1-9]\d?(?:,\d\d)+,\d{3}(?!\d)|\d+)"
)
_NUMBER = rf"(?:{_WHOLE}(?:\.\d+)*|(?<![\w.])\.\d+)"
_SIGN = f"[{''.join(CURRENCIES)}]"
_SCALE = r"thousand|million|billion|trillion|lakh|crore"
_AMOUNT = (
    rf"(?P<amount>{_NUMBER})(?P<scale>\s(?:{_SCALE})\b|(?:k|m|bn?|tn)\b)?"
    r"(?:[\s-](?:dollar|pound|euro|rupee)s?\b)?"
)
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
# "Jan" and "Mar" are words too, so a short name is a month only beside a day.
_MONTH = rf"(?P<month>{MONTHS}|(?-i:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec))"
_NTH = r"(?:st|nd|rd|th)"
_HALF_DAY = r"(?:\s?(?P<half>[ap])\.?m\b)"
_ENDS = r"(?![\d:]|[.,]\d)"


def _always(reading: str) -> Callable[[Fields], str]:
    return lambda _: reading


_RULES: tuple[tuple[str, Callable[[Fields], str]], ...] = (
    (rf"(?P<sign>{_SIGN})(?P<low>{_NUMBER})-{_SIGN}?{_AMOUNT}", phrases.read_money_range),
    (rf"(?P<sign>{_SIGN})\s?{_AMOUNT}", phrases.read_money),
    (rf"(?P<amount>{_NUMBER})\s?(?P<sign>{_SIGN})(?!\s?\d)", phrases.read_money),
    (rf"(?P<hour>[01]?\d)(?:[:.]?(?P<minute>[0-5]\d))?{_HALF_DAY}", phrases.read_time),
    (
        rf"(?<!\d:)(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?!:?\d)"
        rf"(?:{_HALF_DAY}|\s(?P<said>o'clock))?",
        phrases.read_time,
    ),
    (
        rf"\b{_MONTH}(?:(?<!{MONTHS})\.)?\s(?P<day>{_DAY})(?P<nth>{_NTH})?\b{_ENDS}(?!%)",
        phrases.read_month_day,
    ),
    (rf"\b(?P<day>{_DAY})(?P<nth>{_NTH})?\s{_MONTH}\b", phrases.read_day_month),
    (rf"\b(?P<one>{_DAY})/(?P<other>{_DAY})/(?P<year>\d{{4}}|\d\d)\b", phrases.read_date),
    (rf"\b(?P<leading>\d{{4}})-(?P<one>{_DAY})-(?P<other>{_DAY})\b", phrases.read_date),
    (r"(?:(?P<whole>\d+)\s?)?(?P<fraction>[¼-¾⅐-⅞])", phrases.read_fraction),
    (
        r"(?<![\d/])(?:(?P<whole>\d+)\s)?(?P<fraction>[1-9]\d?/(?:1000?|[1-9]\d?))"
        r"(?![\d/])(?:(?:rd|th)s?\b)?",
        phrases.read_fraction,
    ),
    (
        rf"(?P<digits>[1-9]\d{{0,2}}(?:,\d{{3}}){{1,3}}|\d{{1,12}}){_NTH}\b",
        phrases.read_ordinal,
    ),
    (r"""\b(?P<feet>[1-9])'\s?(?P<inches>1[01]|\d)\b(?![.,]\d)(?:"|'')?""", phrases.read_height),
    (r"(?P<digits>[1-9]\d{0,3})'?s\b", phrases.read_decade),
    (
        r"(?:(?<![<>=-])(?P<bound>[<>])\s)?"
        rf"(?P<amount>{_SPACED}(?:\.\d+)?|{_NUMBER}(?:[:/](?!\d+(?:'?s|{_NTH})\b){_NUMBER})*)"
        rf"(?:\s(?P<scale>{_SCALE})\b"
        rf"|(?:\s|-(?=\w\w))?(?P<unit>{'|'.join(sorted(UNITS, key=len, reverse=True))})"
        r"(?![\w']|(?<![a-z]{2})-))?",
        phrases.read_quantity,
    ),
    (rf"(?<=[\d%]|\d{_NTH})-(?={_SIGN}?\d)", _always(either("", "to", "dash", "minus"))),
    (r"(?<=\d\s?)x(?=\s?\d)", _always(either("x", "by", "times"))),
    (r"(?<=\d)/(?=[a-z]{2})", _always(either("", "per", "slash"))),
    (r"(?<=\d):(?=\d)", _always(either("", "to"))),
    (r"(?<=\d)/(?=\d)", _always(either("", "slash", "over", "out of"))),
    (r'(?<=\d)"', _always(either("", "inches", "inch"))),
    (r"(?<=\d)'(?!\w)", _always(either("", "feet", "foot"))),
    (rf"(?<![<>=-])(?P<sign>[<>])(?={_SIGN}?\.?\d)", lambda found: SIGNS[found["sign"]]),
    (r"\bno\.(?=\s?\d)", _always(either("no", "number"))),
    # The letters of a code such as mp3: in capitals, they may be read one by one.
    (r"\b(?P<code>[a-z]{2,3})(?=\d)", lambda found: found["code"].upper()),
)
# The first rule that matches wins. Trying them all is slow, so they run only near a numeral.
_ANY_RULE = regex.compile(
    "|".join(f"(?P<rule{index}>{pattern})" for index, (pattern, _) in enumerate(_RULES)),
    regex.IGNORECASE | regex.ASCII,
)
_NUMERAL = re.compile(NUMERAL)
_OTHER_SCRIPT = regex.compile(r"[\p{L}--[\p{Latin}\p{Common}]]", regex.V1)


def spell_numerals(text: str) -> str:
    """`text` with a choice of readings in place of each numeral."""
    # Text with another script in it may not be English, whatever the setting says.
    keep_digits = not text.isascii() and _OTHER_SCRIPT.search(text) is not None
    words = text.split()
    done, spelled = 0, []
    for start, stop in _spans_around_numerals(words):
        spelled += [*words[done:start], _spell(" ".join(words[start:stop]), keep_digits)]
        done = stop
    return " ".join(spelled + words[done:])


def _spans_around_numerals(words: list[str]) -> list[tuple[int, int]]:
    """Runs of words with numerals, with the word before and the two after, which rules may read."""
    spans: list[tuple[int, int]] = []
    for index, word in enumerate(words):
        if not word.isalpha() and _NUMERAL.search(word):
            start = spans.pop()[0] if spans and spans[-1][1] >= index else max(index - 1, 0)
            spans.append((start, index + 3))
    return spans


@lru_cache(maxsize=1 << 14)
def _read(found: tuple[tuple[str, str], ...]) -> str:
    rule = next(int(name[4:]) for name, _ in found if name.startswith("rule"))
    return _RULES[rule][1](dict(found))


@lru_cache(maxsize=1 << 14)
def _spell(phrase: str, keep_digits: bool) -> str:
    def apply_rule(match: "regex.Match[str]") -> str:
        found = tuple(field for field in match.groupdict().items() if field[1] is not None)
        return f" {either(match[0], _read(found)) if keep_digits else _read(found)} "

    return str(_ANY_RULE.sub(apply_rule, phrase))
