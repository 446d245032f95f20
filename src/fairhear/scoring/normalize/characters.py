"""One form for characters that differ only in encoding or typography. No mark is removed."""

import html
import re
import unicodedata
from functools import lru_cache, partial

import polars as pl

from fairhear.scoring.normalize.case import FINAL_SIGMA, SPARE_DOTS, TURKIC
from fairhear.scoring.texts import change_where, map_characters, map_distinct

# Punctuation and mathematical signs that are read aloud. Currency signs are too.
SPOKEN_SIGNS = "%‰&@#+=°§×÷±−٪№≤≥"
# Persian's half-space. It is kept between letters, where others write a space or nothing.
HALF_SPACE, ZERO_WIDTH_SPACE = "\u200c", "\u200b"

_SAME_EVERYWHERE = {
    **dict.fromkeys("’‘‛′´׳״", "'"),
    **dict.fromkeys("‐‑‒–־֊", "-"),
    # Arabic's stretching stroke, and Armenian's marks of tone, which stand inside a word.
    **dict.fromkeys("ـ՛՜՞", ""),
    "\u034f": "",  # the grapheme joiner
    **{"װ": "וו", "ױ": "וי", "ײ": "יי"},
    "ٱ": "ا",
    "″": '"',
    "ß": "ss",
    "ẞ": "SS",
    "İ": "I",
    "٪": "%",
    "٫": ".",
    "٬": ",",
    "⁄": "/",
    "℃": "°C",
    "℉": "°F",
    "·": "·",
}
_PERSIAN_LETTERS = {"ي": "ی", "ى": "ی", "ك": "ک"}
_BY_LANGUAGE = {
    **{code: {"İ": "İ", "ș": "ş", "Ș": "Ş"} for code in TURKIC},
    "ar": {"ی": "ي", "ک": "ك"},
    "ckb": _PERSIAN_LETTERS,
    "ps": {"ك": "ک"},
    "de": {"ß": "ß", "ẞ": "ß"},
    "en": {"ʼ": "'"},
    "fa": {**_PERSIAN_LETTERS, "\u06c0": "\u0647\u0654"},
    "ur": {**_PERSIAN_LETTERS, "\u0647": "\u06c1"},
    "ro": {"ş": "ș", "ţ": "ț", "Ş": "Ș", "Ţ": "Ț"},
    "uz": {"ʻ": "'", "ʼ": "'"},
}
# Forms that a joiner spelled before Unicode gave them letters (Malayalam chillus, Bengali ৎ,
# Marathi ऱ), and letters that people build from two others that look the same.
_SEQUENCES = {
    **{f"{base}്\u200d": letter for base, letter in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)},
    "ত্\u200d": "ৎ",
    "\u0e4d\u0e32": "\u0e33",
    "र्\u200d": "\u0931्",
    **{"\u0905\u093e": "आ", "\u0905\u094b": "ओ", "\u0905\u094c": "औ", "\u090f\u0947": "ऐ"},
    "\u0985\u09be": "আ",
    "\u0d7b\u0d4d\u0d31": "\u0d28\u0d4d\u0d31",
    "\u0bb6்ரீ": "\u0bb8்ரீ",
    "\u0e40\u0e40": "\u0e41",
    "\u0ecd\u0eb2": "\u0eb3",
    # Armenian's ligature has no capital, and two spellings when taken apart.
    **dict.fromkeys(("եւ", "Եւ", "ԵՒ", "եվ", "Եվ", "ԵՎ"), "և"),
    **SPARE_DOTS,
}
# Not NFKC as a whole, which would read ™ as a word, make 5² into 52 and take Thai ำ apart.
_PRESENTATION_FORMS = (
    *("<wide>", "<narrow>", "<font>", "<square>"),
    *("<initial>", "<medial>", "<final>", "<isolated>"),
)
# ASCII and the common Han characters have one form already.
_MAY_CHANGE = r"[^\x00-\x7f\u4e00-\u9fff]"
_LIGATURES = "ĲĳǄǅǆǇǈǉǊǋǌŉſĿŀµໜໝٵٶٷٸ"
# Elsewhere a non-joiner only shapes the letters, and a zero-width space only lets a line break.
_IDLE_BREAKS = (
    r"(^|[^\p{Arabic}\u064b-\u0670\u200c])\u200c+",
    r"(^|[^\p{Arabic}\p{Latin}\p{Greek}\p{Cyrillic}\u200b])\u200b+",
    r"[\u200b\u200c]+([^\p{L}\u200b\u200c]|$)",
)
# Subtitles and tokenised corpora write "it&apos;s", which has no "and" in it.
_ESCAPE = r"&(?:amp|apos|quot|lt|gt|nbsp|[lr][sd]quo|#[0-9]{2,5}|#x[0-9A-Fa-f]{2,4});"


def unify_characters(texts: pl.Series, language: str) -> pl.Series:
    def unify(rows: pl.Series) -> pl.Series:
        rows = rows.str.normalize("NFC").str.replace_many(_SEQUENCES)
        rows = map_characters(rows, partial(_unify, language=language))
        breaks = rows.str.contains(f"[{HALF_SPACE}{ZERO_WIDTH_SPACE}]")
        rows = change_where(rows, breaks, _keep_half_spaces)
        rows = rows.str.replace_all(FINAL_SIGMA, "${1}ς")
        return rows.str.replace_all(r"\Bʼ\B", "'").str.normalize("NFC")

    escaped = texts.str.contains(_ESCAPE)
    texts = change_where(texts, escaped, partial(map_distinct, change=_unescape))
    return change_where(texts, texts.str.contains(_MAY_CHANGE), unify)


def _unescape(text: str) -> str:
    return re.sub(_ESCAPE, lambda match: html.unescape(match[0]), text)


def _keep_half_spaces(texts: pl.Series) -> pl.Series:
    for idle in _IDLE_BREAKS:
        texts = texts.str.replace_all(idle, "$1")
    return texts.str.replace_all(f"[{HALF_SPACE}{ZERO_WIDTH_SPACE}]+", HALF_SPACE)


@lru_cache(maxsize=1 << 16)
def _unify(character: str, language: str) -> str:
    for table in (_BY_LANGUAGE.get(language, {}), _SAME_EVERYWHERE):
        if character in table:
            return table[character]
    category = unicodedata.category(character)
    if character.isascii() or character in SPOKEN_SIGNS + HALF_SPACE + ZERO_WIDTH_SPACE:
        return character
    if category == "Nd":
        return str(unicodedata.digit(character))
    if _is_presentation_form(character):
        return "".join(_unify(part, language) for part in unicodedata.normalize("NFKC", character))
    if category == "Cf" or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return ""
    if category[0] in "LMN" or category in ("Sc", "Co"):
        return character
    # Newer than this Python's tables means a letter, as likely as not. Noncharacters are ours.
    return character if category == "Cn" and not "\ufdd0" <= character <= "\ufdef" else " "


def _is_presentation_form(character: str) -> bool:
    form = unicodedata.decomposition(character)
    return form.startswith(_PRESENTATION_FORMS) or (
        form.startswith("<compat>")
        and (
            character in _LIGATURES
            or "\ufb00" <= character <= "\ufb4f"  # Latin, Armenian and Hebrew ligatures
            or "\u2e80" <= character <= "\u2fdf"  # Han radicals
            or "\u2160" <= character <= "\u217f"  # Roman numerals
        )
    )
