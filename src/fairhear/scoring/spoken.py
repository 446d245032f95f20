"""The default normaliser: spellings of the same spoken words become equal.

Whole columns go through Polars. Python sees only rows with digits, and each distinct word once.
"""

from functools import cache, lru_cache, partial

import polars as pl
import regex

from fairhear.scoring.characters import SPOKEN_SIGNS, lower, unify_characters
from fairhear.scoring.choices import MARKERS, either
from fairhear.scoring.english import lexicon
from fairhear.scoring.english.numerals import spell_numerals
from fairhear.scoring.texts import change_where, map_distinct, tidy

# One word in brackets is a tag. Several may be a spoken aside, so they must name a sound.
_SOUNDS = (
    "applau|audio|background|beep|breath|chatter|chuckl|clap|cough|crosstalk|cross talk|crying|"
    r"foreign|giggl|inaudible|indistinct|laugh|music(?-u:\b)|noise|overlap|pause|silen|singing|"
    r"sigh(?:s|ing)?(?-u:\b)|sneez|sniff|sounds? of|speaker (?:\d|[a-z](?-u:\b))|speaking|speaks|"
    "cheering|ringing|slams|sound effect|speaker change|throat|unclear|unintelligible"
)
# These name a sound only as the last word: [phone rings], but not [ring me later].
_EVERYDAY_SOUNDS = "cheer|ring|slam|smack|sound|speak|speech|static"
_OTHER_WORD = r"[^\s\[\]<>]+"
_NAMES_A_SOUND = (
    rf"(?:{_OTHER_WORD}\s+){{0,3}}(?i:(?:{_SOUNDS})[^\s\[\]<>]*(?:\s+{_OTHER_WORD}){{0,3}}"
    rf"|(?:{_EVERYDAY_SOUNDS})(?:s|ers?|m?ing)?)"
)
# Chinese and Japanese put no spaces in an aside either, so there only a short run is one word.
_ONE_WORD = r"(?:[^\s\[\]<>\p{Han}\p{Hiragana}]*|[^\s\[\]<>]{0,4})"
_TAG = (
    rf"<(?:[^\s<>\d]{_ONE_WORD}(?: /)?|{_NAMES_A_SOUND}|\w+(?: \w+=[^\s<>]+)+(?: /)?)>"
    rf"|\[\s*(?:[^\s\[\]]{_ONE_WORD}>?|{_NAMES_A_SOUND})\s*\]"
    rf"|\{{(?i:lip)?(?i:{_SOUNDS}|{_EVERYDAY_SOUNDS})\w*\}}"
    r"|\+\+\w+\+\+"
)
# Switchboard's way to write a word said while laughing.
_LAUGHED_WORD = r"\[(?i:laughter)-([^\s\]]+)\]"
_ELISION = r"(?i)\b([cdjlmnst]|qu|jusqu|lorsqu|puisqu|un|all|dall|dell|nell|sull|quest)' +"
# Corpora that were tokenised for a language model write "it 's" and "l' eau".
_SPLIT_AT_APOSTROPHE = {
    "en": (r"(?i) ('(?:s|t|d|m|re|ve|ll)|n't)($|[\s,.?!])", "$1$2"),
    **dict.fromkeys(("ca", "fr", "it"), (_ELISION, "$1'")),
}
_PLAIN_WORD = r"^[\p{Ll}\p{Lo}\p{Lm}\p{M}]*$"

_LETTERS = r"[\p{L}\p{M}\p{N}\p{Co}\p{Cn}]+"
# Inside a word: apostrophes, Catalan's dot, a Hebrew acronym's mark, and a number's separators.
_INNER_MARK = r"""['`]|(?<=[lL])·(?=[lL])|(?<=\p{Hebrew})"(?=\p{Hebrew})|(?<=\d)[.,](?=\d)"""
_WORD = rf"{_LETTERS}(?:(?:{_INNER_MARK}){_LETTERS})*"
_PIECE = regex.compile(
    r"(?P<initials>[\p{Lu}\p{Ll}](?:\.[\p{Lu}\p{Ll}](?![\p{L}\p{M}]))+(?:\.?'s\b)?)"
    rf"|(?P<words>{_WORD}(?:-{_WORD})*)"
    r"|^%(?=\p{L})"  # NIST's mark of a hesitation
    rf"|(?P<sign>[{regex.escape(SPOKEN_SIGNS)}\p{{Sc}}]|^-(?=\d))"
    r"|(?P<mute>(?<=\w)[./](?=\w)|^[<>]$)"
)


def spoken_words(texts: pl.Series, language: str) -> pl.Series:
    """Lower-case words. Where the spelling leaves the words open, a choice of readings."""
    texts = unify_characters(texts, language)
    texts = texts.str.replace_all(_LAUGHED_WORD, " $1 ").str.replace_all(_TAG, " ")
    if language in _SPLIT_AT_APOSTROPHE:
        texts = texts.str.replace_all(*_SPLIT_AT_APOSTROPHE[language])
    if language == "en":
        # Capitals mark an acronym only in a text that has small letters too.
        texts = change_where(texts, ~texts.str.contains("[a-z]"), lambda t: t.str.to_lowercase())
        numerals = texts.str.contains("[0-9¼-¾⅐-⅞]")
        texts = change_where(texts, numerals, lambda rows: map_distinct(rows, spell_numerals))

    tokens = texts.str.split(" ")
    vocabulary = tokens.explode().drop_nulls().unique()
    needs_rules = ~vocabulary.str.contains(_PLAIN_WORD)
    if language == "en":
        needs_rules |= vocabulary.is_in(_english_entries())
    old = vocabulary.filter(needs_rules)
    new = pl.Series(map(partial(_read_token, language=language), old.to_list()), dtype=pl.String)
    return tidy(tokens.list.eval(pl.element().replace(old, new)).list.join(" "))


@cache
def _english_entries() -> pl.Series:
    return pl.Series(list(lexicon.entries())).implode()


@lru_cache(maxsize=1 << 18)
def _read_token(token: str, language: str) -> str:
    """The words in a run of characters that has no space in it."""
    if token in MARKERS:
        return token
    english = language == "en"
    words = []
    for match in _PIECE.finditer(token):
        piece = match[0].replace("`", "'").replace('"', "'")
        if match.lastgroup == "words":
            parts = [_read_word(part, language) for part in piece.split("-")]
            closed = piece.replace("-", "")
            if len(parts) == 1 or any(map(str.isdigit, piece)):
                words += parts
            else:
                words.append(either(" ".join(parts), _read_word(closed, language)))
        elif match.lastgroup == "initials":
            letters = lower(piece, language).replace(".'", "'").split(".")
            words.append(either(" ".join(letters), _read_word("".join(letters), language)))
        elif match.lastgroup == "sign":
            sign = piece.replace("-", "−")
            words.append(lexicon.SIGNS.get(sign, sign) if english else sign)
        elif match.lastgroup == "mute" and english:
            words.append(lexicon.SELDOM_SPOKEN[piece])
    return " ".join(words)


def _read_word(word: str, language: str) -> str:
    if language == "en":
        return lexicon.read_word(word, lower(word, language))
    if language == "de" and "SS" in word:
        first, *rest = (lower(part, language) for part in word.split("SS"))
        # In capitals, ß is written SS. A word seldom has two.
        cuts = range(len(rest))
        sharp = ("ss".join([first, *rest[:cut]]) + "ß" + "ss".join(rest[cut:]) for cut in cuts)
        return either(lower(word, language), *sharp)
    return lower(word, language)
