"""Numerals that stay as digits: which of their signs and separators carry meaning."""

import re
import unicodedata
from functools import partial

import polars as pl

from fairhear.scoring.choices import either
from fairhear.scoring.texts import change_where, map_distinct

NUMERAL = "[0-9¼-¾⅐-⅞]"
# fmt: off
_DECIMAL_COMMA = {
    "af", "az", "be", "bg", "bs", "ca", "cs", "da", "de", "el", "eo", "es", "et", "eu", "fi", "fo",
    "fr", "gl", "hr", "hu", "hy", "id", "is", "it", "jv", "ka", "kk", "ky", "lb", "lt", "lv", "mk",
    "nb", "nl", "nn", "no", "pl", "pt", "ro", "ru", "sk", "sl", "sq", "sr", "su", "sv", "tg", "tk",
    "tr", "tt", "uk", "uz", "vi",
}
# fmt: on
_MINUS = r"""(^|[\s(\[="\p{Han}\p{Hiragana}])-(\p{Sc}?[.,]?\d)"""
_HAS_SEPARATOR = r"\d[.,' ]\d|(?:^|[\s(−])[.,]\d|[¼-¾⅐-⅞]"
_NUMBER = re.compile(
    r"(?<![\d.,:/-])[1-9]\d{0,2}(?: \d{3})+(?:[.,]\d+)?(?![\d:/])"
    r"|[A-Za-z]*\d+(?:[.,':/]\d+)*|(?<![^\s(−])[.,]\d+|[¼-¾⅐-⅞]"
)
_THOUSANDS = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<mark>[.,' ])(?:\d{2,3}(?P=mark))*\d{3})"
    r"(?P<rest>(?!(?P=mark))[.,]\d+)?"
)


def mark_minus(texts: pl.Series) -> pl.Series:
    """A hyphen that opens a number is its sign."""
    return texts.str.replace_all(_MINUS, "${1}−${2}")


def unify_digits(texts: pl.Series, language: str) -> pl.Series:
    """Drop the marks between thousands, and let a decimal be written with either mark."""

    def unify(text: str) -> str:
        return _NUMBER.sub(lambda found: _unify(found[0], language), text)

    separated = texts.str.contains(_HAS_SEPARATOR)
    return change_where(texts, separated, partial(map_distinct, change=unify))


def _unify(number: str, language: str) -> str:
    point = "," if language in _DECIMAL_COMMA else "."
    if len(number) == 1 and not number.isascii():
        return " " + unicodedata.normalize("NFKC", number).replace("⁄", "/")
    if number[0] in ".,":
        number = f"0{number}"
    if found := _THOUSANDS.fullmatch(number):
        # Spanish has both conventions, and thousands are far commoner than three decimals.
        if number.count(point) == 1 == len(re.findall(r"\D", number)) and language != "es":
            return number
        plain = found["whole"].replace(found["mark"], "")
        plain += point + found["rest"][1:] if found["rest"] else ""
        # "2 500" may be two numbers, and "2 000" may not.
        apart = found["mark"] == " " and " 0" not in number
        return f" {either(number, plain)} " if apart else plain
    if point == "," and re.fullmatch(r"\d+\.\d+", number):
        time = [number.replace(".", ":")] if re.fullmatch(r"[012]?\d\.[0-5]\d", number) else []
        return f" {either(number, number.replace('.', ','), *time)} "
    return number
