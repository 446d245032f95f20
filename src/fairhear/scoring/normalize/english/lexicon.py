"""English words, abbreviations and signs that have more than one spelling.

An abbreviation that is also a word (`rep`, `gen`, `col`, `no`) is left alone.
"""

import re
from functools import cache

from fairhear.scoring.choices import either

_PERCENT = either("percent", "per cent")
SIGNS = {
    "%": _PERCENT,
    "&": "and",
    "@": "at",
    "+": "plus",
    "−": either("minus", "negative"),
    "±": either("plus or minus", "plus minus"),
    "×": either("times", "by"),
    "÷": "divided by",
    "=": either("equals", "equal", "is equal to"),
    "°": either("degrees", "degree"),
    "<": either("less than", "under"),
    ">": either("greater than", "more than", "over"),
    "≤": either("less than or equal to", "at most"),
    "≥": either("greater than or equal to", "at least"),
    "§": "section",
    "№": "number",
    "#": either("", "number", "hash", "hashtag", "pound", "sharp"),
    "$": either("dollars", "dollar"),
    "£": either("pounds", "pound"),
    "€": either("euros", "euro"),
    "¢": either("cents", "cent"),
}
SELDOM_SPOKEN = {
    ".": either("", "dot"),
    "/": either("", "slash"),
    "<": either("", "less than"),
    ">": either("", "greater than"),
}

_READINGS = {
    "mr": ("mister",),
    "mrs": ("missus", "misses"),
    "missis": ("missus",),
    "ms": ("ms", "miz"),
    "dr": ("doctor", "drive"),
    "prof": ("prof", "professor"),
    "approx": ("approx", "approximately"),
    "ave": ("ave", "avenue"),
    "corp": ("corp", "corporation"),
    "dept": ("dept", "department"),
    "govt": ("govt", "government"),
    "hwy": ("hwy", "highway"),
    "inc": ("inc", "incorporated"),
    "st": ("st", "saint", "street"),
    "mt": ("mt", "mount"),
    "rd": ("rd", "road"),
    "blvd": ("boulevard",),
    "jr": ("junior",),
    "sr": ("senior",),
    "sgt": ("sergeant",),
    "capt": ("captain",),
    "lt": ("lt", "lieutenant"),
    "ltd": ("limited",),
    "vs": ("versus", "vs"),
    "etc": ("et cetera", "etcetera"),
    "etcetera": ("etcetera", "et cetera"),
    "ok": ("okay",),
    "alright": ("alright", "all right"),
    "cannot": ("cannot", "can not"),
    "percent": ("percent", "per cent"),
    "anymore": ("anymore", "any more"),
    "email": ("email", "e mail"),
    "goodbye": ("goodbye", "good bye"),
    "pm": ("pm", "p m"),
    "tv": ("tv", "t v"),
    "phd": ("phd", "p h d", "ph d"),
    "rock'n'roll": ("rock n roll",),
    "ii": ("ii", "two", "the second"),
    "iii": ("iii", "three", "the third"),
    "oclock": ("o'clock",),
    "o'clock": ("o'clock", "o clock"),
    "til": ("till",),
    "nought": ("naught",),
    "doughnut": ("donut",),
    "doughnuts": ("donuts",),
    "whisky": ("whiskey",),
    "kerb": ("curb",),
    # Fillers are words. Only the ways to spell each one are merged.
    **dict.fromkeys(("umm", "ummm", "uhm"), ("um",)),
    **dict.fromkeys(("uhh", "uhhh"), ("uh",)),
    **dict.fromkeys(("hm", "hmmm"), ("hmm",)),
    **dict.fromkeys(("mhm", "mmhm", "mhmm", "mmhmm"), ("mhm", "mm hmm")),
    "mmm": ("mm",),
    "ahh": ("ah",),
    "ohh": ("oh",),
    "uhhuh": ("uhhuh", "uh huh"),
}
_LOANWORDS = {
    "café": "cafe",
    "cafés": "cafes",
    "cliché": "cliche",
    "clichés": "cliches",
    "coöperate": "cooperate",
    "décor": "decor",
    "déjà": "deja",
    "entrée": "entree",
    "façade": "facade",
    "fiancé": "fiance",
    "fiancée": "fiancee",
    "jalapeño": "jalapeno",
    "naïve": "naive",
    "pokémon": "pokemon",
    "protégé": "protege",
}
# These are numerals only in capitals.
_ROMAN = {
    "IV": ("four", "the fourth"),
    "VI": ("six", "the sixth"),
    "VII": ("seven", "the seventh"),
    "VIII": ("eight", "the eighth"),
}
# Entries in Whisper's list that pair different words, or hold a slip of the pen.
_SPELLING_REPAIRS = {
    "archaeology": "archeology",
    "pummelled": "pummeled",
    "pummelling": "pummeling",
    "snowploughs": "snowplows",
    "tranquillity": "tranquility",
    "tranquilly": "tranquilly",
}
_ACRONYM = re.compile(r"([A-Z]{2,5})('?s)?")


@cache
def entries() -> dict[str, str]:
    """What each listed word is read as."""
    from whisper_normalizer.english import EnglishSpellingNormalizer

    spellings: dict[str, str] = EnglishSpellingNormalizer().mapping
    readings = {word: either(*readings) for word, readings in _READINGS.items()}
    return spellings | _SPELLING_REPAIRS | _LOANWORDS | readings


def read_word(written: str, lowered: str) -> str:
    listed = entries()
    word = listed.get(lowered, lowered)
    if lowered.endswith("'s") and (stem := listed.get(lowered[:-2], "")).isalpha():
        word = f"{stem}'s"
    if acronym := _ACRONYM.fullmatch(written):
        spelled = " ".join(acronym[1].lower()) + (acronym[2] or "")
        return either(word, spelled, *_ROMAN.get(written, ()))
    return word
