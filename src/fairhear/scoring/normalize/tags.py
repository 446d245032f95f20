"""What a transcript holds that nobody said: time marks, styling, and the names of sounds."""

import polars as pl

from fairhear.scoring.choices import either
from fairhear.scoring.normalize.characters import ZERO_WIDTH_SPACE
from fairhear.scoring.texts import change_where

_CLOCK = r"(?:\d+:)?\d+:\d\d(?:[.,]\d+)?"
_TIME = rf"(?:{_CLOCK}|\d+\.\d+s?)"
_CUE_SETTING = r"(?:align|line|position|region|size|vertical):\S+"
_ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+)"""
# Whisper's tokens and printed times, the times of cues and lyrics, voices, and line breaks.
_BETWEEN_WORDS = (
    rf"<\|[^\s|<>]*\|>|<{_TIME}s>|<\d+\.\d+>"
    rf"|\[\s*(?:{_TIME}\s*(?:-{{1,2}}>|[-–])\s*{_TIME}|{_CLOCK})\s*\]"
    r"|\(\d+:\d\d:\d\d(?:[.,]\d+)?\)"
    rf"|{_CLOCK}\s*-->\s*{_CLOCK}(?:\s+{_CUE_SETTING})*"
    r"|<v(?:\.[^\s<>]+)? [^<>]+>|\\N"
)
# WebVTT, SubRip and SubStation may put these inside a word. Ruby text repeats its word.
_WITHIN_WORDS = (
    rf"<{_CLOCK}>|<rt>[^<>]*(?:</rt>)?|<lang [\w-]+>|\{{\\[^{{}}]*\}}|\{{/?[biu]\}}"
    rf"|</?(?i:[bciu]|em|font|lang|ruby|span|strong)(?:\.[^\s<>]+)?(?:{_ATTRIBUTE})*\s*>"
)

_SOUNDS = (
    "applau|audio|background|beep|breath|chatter|chuckl|clap|cough|crosstalk|cross talk|crying|"
    r"foreign|giggl|inaudible|indistinct|laugh|music(?-u:\b)|noise|overlap|pause|silen|singing|"
    r"sigh(?:s|ing)?(?-u:\b)|sneez|sniff|sounds? of|speaker (?:\d|[a-z](?-u:\b))|speaking|speaks|"
    "cheering|ringing|slams|sound effect|speaker change|throat|unclear|unintelligible"
)
# These name a sound only as the last word: [phone rings], but not [ring me later].
_EVERYDAY_SOUNDS = "cheer|ring|slam|smack|sound|speak|speech|static"
# And these only alone, with the labels that corpora and transcription services use.
_LONE_TAGS = (
    "babble|bang|bark|bell|blank|bleep|bold|boo|burp|buzz|censored|chime|click|cries|cross-talk|cry|"
    "dtmf|echo|exhale|expletive|fil|filler|footstep|garbage|garbled|gasp|groan|growl|grunt|gulp|"
    "gunshot|hes|hesitation|hiccup|hum|incomprehensible|indecipherable|indiscernible|inhale|int|"
    "interruption|italic|knock|lipsmack|moan|mumble|murmur|mutter|no-?speech|non-?speech|oov|"
    "phonetic|pii|ringtone|redacted|rustle|scoff|scream|shout|sic|sil|sing|siren|snore|snort|sob|sta|"
    "stammer|stutter|swallow|thud|unk|unknown|"
    "uninterpretable|vocalization|whisper|whistle|yawn|yell"
)
_OTHER_WORD = r"[^\s\[\]<>]+"
_NAMES_A_SOUND = (
    rf"(?:{_OTHER_WORD}\s+){{0,3}}(?i:(?:[a-z]+-)?(?:{_SOUNDS})[^\s\[\]<>]*"
    rf"(?:\s+{_OTHER_WORD}){{0,3}}|(?:{_EVERYDAY_SOUNDS})(?:s|ers?|m?ing)?)"
)
# Chinese and Japanese put no spaces in an aside either, so there only a short run is one word.
_ONE_WORD = r"(?:[^\s\[\]<>\p{Han}\p{Hiragana}]*|[^\s\[\]<>]{0,4})"
_TAG = (
    rf"<(?:[^\s<>\d]{_ONE_WORD}(?: /)?|{_NAMES_A_SOUND}|\w+(?:{_ATTRIBUTE})+(?: ?/)?)>"
    rf"|\[\s*(?:{_NAMES_A_SOUND}|(?i:{_LONE_TAGS})s?|[^\s\[\]]*[_/*<>=:+][^\s\[\]]*)\s*\]"
    rf"|\{{(?i:lip)?(?i:{_SOUNDS}|{_EVERYDAY_SOUNDS})\w*\}}"
    r"|\+\+\w+\+\+"
)
# Switchboard's ways to write a word said while laughing, and the unsaid part of one broken off.
_LAUGHED_WORD = r"\[(?i:laughter)-([^\s\]]+)\]"
_UNSAID_PART = r"(\p{Ll})\[[\p{Ll}']+\]-(\s|$)|(^|\s)-\[[\p{Ll}']+\]"
# An editor's letters: [T]he, walk[ed].
_FIRST_LETTERS = r"\[([\p{Lu}\p{Ll}]{1,3})\]([\p{Lu}\p{Ll}])"
_BEFORE_APOSTROPHE = r"\[(\p{L}+)\]('\p{L})"
_LAST_LETTERS = r"([\p{Lu}\p{Ll}])\[('?[\p{Lu}\p{Ll}]{1,3})\]"
# Not in capitals, not without a vowel, and not a caption such as [typing] or [creaks].
_ENGLISH_WORD = (
    r"\[\s*((?:[AEIOUaeiou]|[A-Za-z][a-z']*[aeiouy])(?:[a-z'-]*[a-fh-rt-z])?"
    r"|(?i:yes|is|was|has|his|its|this|as|us|does|thanks|\w+'s|\w*thing|being|going))[.,?!]?\s*\]"
)
_ANY_WORD = rf"\[\s*([^\s\[\]]{_ONE_WORD})\s*\]"


def without_styling(texts: pl.Series) -> pl.Series:
    def strip(rows: pl.Series) -> pl.Series:
        rows = rows.str.replace_all(_BETWEEN_WORDS, " ")
        return rows.str.replace_all(_WITHIN_WORDS, ZERO_WIDTH_SPACE)

    return change_where(texts, texts.str.contains(r"[<\[{\\:]"), strip)


def without_tags(texts: pl.Series, language: str) -> pl.Series:
    """A word in brackets that is neither a known tag nor plainly a word may be said or not."""

    def strip(rows: pl.Series) -> pl.Series:
        rows = rows.str.replace_all(_LAUGHED_WORD, " $1 ").str.replace_all(_TAG, " ")
        return change_where(rows, rows.str.contains("[", literal=True), open_brackets)

    def open_brackets(rows: pl.Series) -> pl.Series:
        rows = rows.str.replace_all(_UNSAID_PART, "$1 ")
        for part_of_a_word in (_FIRST_LETTERS, _BEFORE_APOSTROPHE, _LAST_LETTERS):
            rows = rows.str.replace_all(part_of_a_word, "$1$2")
        if language == "en":
            rows = rows.str.replace_all(_ENGLISH_WORD, " $1 ")
        return rows.str.replace_all(_ANY_WORD, f" {either('', '$1')} ")

    return change_where(texts, texts.str.contains(r"[<\[{+]"), strip)
