"""Find the numerals in English text and spell them out: money, times, dates, measures and codes."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

import regex

from fairhear.scoring.choices import either
from fairhear.scoring.english import numbers
from fairhear.scoring.english.numbers import AND, cardinal, decimal, ordinal, plural, whole_number

# The unit and its plural, then the same for its hundredth.
_CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", either("pence", "p")),
    "€": ("euro", "euros", "cent", "cents"),
    "₹": ("rupee", "rupees", "paisa", "paise"),
    "¥": (either("yen", "yuan"), either("yen", "yuan"), "sen", "sen"),
}
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion", "tn": "trillion"}
_MEASURES = {
    "cm": "centimeter",
    "g": "gram",
    "gb": "gigabyte",
    "hr": "hour",
    "hrs": "hour",
    "kb": "kilobyte",
    "kg": "kilogram",
    "km": "kilometer",
    "kw": "kilowatt",
    "lb": "pound",
    "lbs": "pound",
    "mb": "megabyte",
    "mg": "milligram",
    "ml": "milliliter",
    "mm": "millimeter",
    "oz": "ounce",
    "tb": "terabyte",
}
_UNITS = {
    **{short: (plural(name), name) for short, name in _MEASURES.items()},
    "ft": ("feet", "foot"),
    "hz": ("hertz",),
    "k": ("thousand",),
    "km/h": ("kilometers per hour", "kilometers an hour"),
    "m": ("meters", "meter", "million"),
    "mph": ("miles per hour", "miles an hour"),
    "p": ("pence",),
    "°c": ("degrees celsius", "degrees centigrade", "degrees"),
    "°f": ("degrees fahrenheit", "degrees"),
}
_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"

_WHOLE = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|[1-9]\d?(?:,\d\d)+,\d{3}(?!\d)|\d+)"
_NUMBER = rf"(?:{_WHOLE}(?:\.\d+)*|(?<![\w.])\.\d+)"
_SIGN = f"[{''.join(_CURRENCIES)}]"
_SCALE = r"thousand|million|billion|trillion|lakh|crore"
_AMOUNT = (
    rf"(?P<amount>{_NUMBER})(?P<scale>\s(?:{_SCALE})\b|(?:k|m|bn?|tn)\b)?"
    r"(?:\s(?:dollar|pound|euro|rupee)s?\b)?"
)
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
_NTH = r"(?:st|nd|rd|th)"
_HALF_DAY = r"(?:\s?(?P<half>[ap])\.?m\b)"
_ENDS = r"(?![\d:]|[.,]\d)"

_Fields = dict[str, str]


def _money(found: _Fields) -> str:
    one, many, small_one, small_many = _CURRENCIES[found["sign"]]
    amount = found["amount"]
    whole, _, cents = amount.partition(".")
    unit = either(one, many) if whole == "1" else either(many, one)
    if scale := found.get("scale", "").strip().lower():
        count = _one_or_a(amount)
        return f"{count} {either(_SCALES.get(scale, scale), scale)} {either(many, one)}"
    if cents in ("", "00"):
        return f"{_one_or_a(whole or '0')} {unit}"
    in_full = f"{decimal(amount)} {either(many, one)}"
    if len(cents) != 2 or not cents.isdigit():
        return in_full
    change, small = cardinal(int(cents)), small_one if cents == "01" else small_many
    if not whole.strip("0"):
        return either(f"{change} {small}", in_full)
    return either(
        f"{_one_or_a(whole)} {unit} {AND} {change} {either(small, '')}",
        f"{whole_number(whole)} {numbers.two_digits(int(cents))}",
        in_full,
    )


def _money_range(found: _Fields) -> str:
    """The currency is said once, at the end, or after each amount."""
    low = either(decimal(found["low"]), _money({"sign": found["sign"], "amount": found["low"]}))
    return f"{low} {either('to', '')} {_money(found)}"


def _one_or_a(amount: str) -> str:
    return either("one", "a") if amount == "1" else decimal(amount)


def _time(found: _Fields) -> str:
    hour, minute = int(found["hour"]), int(found.get("minute", 0))
    half = found.get("half", "").lower()
    name = cardinal(hour)
    if found["hour"].startswith("0"):
        name = f"{either('', numbers.OH)} {name}"
    if minute:
        readings = [f"{name} {numbers.two_digits(minute)}"]
        quarter = f"{either('', 'a')} quarter"
        if minute in (15, 30):
            readings.append(f"{quarter if minute == 15 else 'half'} past {name}")
        elif minute == 45:
            readings.append(f"{quarter} to {cardinal(hour % 12 + 1)}")
    elif "minute" in found:
        readings = [name, f"{name} o'clock"][:: 1 if half or "said" in found else -1]
        if hour > 12 or found["hour"].startswith("0"):
            readings.append(f"{name} hundred")
    else:
        readings = [name]
    suffix = either(f"{half} m", f"{half}m") if half else found.get("said", "")
    return f"{either(*readings)} {suffix}"


def _month_day(found: _Fields) -> str:
    day = int(found["day"])
    plain = () if "nth" in found else (cardinal(day),)
    return f"{found['month']} {either(ordinal(day), *plain, f'the {ordinal(day)}')}"


def _day_month(found: _Fields) -> str:
    day = int(found["day"])
    plain = () if "nth" in found else (cardinal(day),)
    long = f"{either('the', '')} {ordinal(day)} of"
    return f"{either(*plain, ordinal(day), long)} {found['month']}"


def _fraction(found: _Fields) -> str:
    written = unicodedata.normalize("NFKC", found["fraction"])
    above, below = map(int, re.split("[/⁄]", written))
    plain = f"{cardinal(above)} {either('', 'over', 'out of', 'slash')} {cardinal(below)}"
    head = whole_number(found["whole"]) if "whole" in found else ""
    if not 0 < above < below:
        return f"{head} {plain}"
    part = numbers.fraction(above, below)
    readings = (f"{head} and {part}" if head else part, f"{head} {plain}")
    return either(*readings[:: 1 if below <= 10 else -1])


def _decade(found: _Fields) -> str:
    number = int(found["digits"])
    forms = [cardinal(number)]
    if number > 100 and number % 1000:
        forms.insert(0 if numbers.is_year(number) else 1, numbers.in_pairs(number))
    others = f"{forms[0]} {either('s', 'seconds')}"
    return either(*map(plural, forms), *(f"{form}'s" for form in forms), others)


def _quantity(found: _Fields) -> str:
    amount = found["amount"]
    if "scale" in found:
        return f"{_one_or_a(amount)} {found['scale']}"
    reading = decimal(amount)
    # "9.30" and "9.99" are a time and a price as often as decimals.
    if re.fullmatch(r"[1-9]\d?\.(15|30|45|99)", amount):
        reading = either(reading, " ".join(map(whole_number, amount.split("."))))
    if unit := found.get("unit", "").lower():
        names = sorted(_UNITS[unit], key=lambda name: amount == "1" and name.endswith("s"))
        # A lone letter is as likely to belong to a code (5G, 4K) as to be a unit.
        letters = (unit, " ".join(unit))
        reading += " " + (either(*letters, *names) if len(unit) == 1 else either(*names, *letters))
    return reading


def _always(reading: str) -> Callable[[_Fields], str]:
    return lambda _: reading


_RULES: tuple[tuple[str, Callable[[_Fields], str]], ...] = (
    (rf"(?P<sign>{_SIGN})(?P<low>{_NUMBER})-{_SIGN}?{_AMOUNT}", _money_range),
    (rf"(?P<sign>{_SIGN})\s?{_AMOUNT}", _money),
    (rf"(?P<amount>{_NUMBER})\s?(?P<sign>{_SIGN})(?!\s?\d)", _money),
    (rf"(?P<hour>[01]?\d)(?:[:.]?(?P<minute>[0-5]\d))?{_HALF_DAY}", _time),
    (
        rf"(?<!\d:)(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?!:?\d)"
        rf"(?:{_HALF_DAY}|\s(?P<said>o'clock))?",
        _time,
    ),
    (rf"\b(?P<month>{_MONTHS})\s(?P<day>{_DAY})(?P<nth>{_NTH})?\b{_ENDS}(?!%)", _month_day),
    (rf"\b(?P<day>{_DAY})(?P<nth>{_NTH})?\s(?P<month>{_MONTHS})\b", _day_month),
    (r"(?:(?P<whole>\d+)\s?)?(?P<fraction>[¼-¾⅐-⅞])", _fraction),
    (r"(?<![\d/])(?:(?P<whole>\d+)\s)?(?P<fraction>[1-9]\d?/[1-9]\d?)(?![\d/])", _fraction),
    (
        rf"(?P<digits>[1-9]\d{{0,2}}(?:,\d{{3}}){{1,3}}|\d{{1,12}}){_NTH}\b",
        lambda found: ordinal(int(found["digits"].replace(",", ""))),
    ),
    (r"(?P<digits>[1-9]\d{0,3})'?s\b", _decade),
    (
        rf"(?P<amount>{_NUMBER})(?:\s(?P<scale>{_SCALE})\b"
        rf"|\s?(?P<unit>{'|'.join(sorted(_UNITS, key=len, reverse=True))})(?![\w'-]))?",
        _quantity,
    ),
    (rf"(?<=[\d%])-(?={_SIGN}?\d)", _always(either("", "to", "dash", "minus"))),
    (r"(?<=\d):(?=\d)", _always(either("", "to"))),
    (r"(?<=\d)/(?=\d)", _always(either("", "slash", "over", "out of"))),
    (rf"(?<![^\s(])-(?={_SIGN}?\.?\d)", _always("−")),
    (r"\bno\.(?=\s?\d)", _always(either("no", "number"))),
    # The letters of a code such as mp3: in capitals, they may be read one by one.
    (r"\b(?P<code>[a-z]{2,3})(?=\d)", lambda found: found["code"].upper()),
)
# The first rule that matches wins. Trying them all is slow, so they run only near a numeral.
_ANY_RULE = regex.compile(
    "|".join(f"(?P<rule{index}>{pattern})" for index, (pattern, _) in enumerate(_RULES)),
    regex.IGNORECASE | regex.ASCII,
)
_NUMERAL = re.compile("[0-9¼-¾⅐-⅞]")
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
def _spell(phrase: str, keep_digits: bool) -> str:
    def apply_rule(match: "regex.Match[str]") -> str:
        found = {name: text for name, text in match.groupdict().items() if text is not None}
        rule = next(int(name[4:]) for name in found if name.startswith("rule"))
        reading = _RULES[rule][1](found)
        return f" {either(match[0], reading) if keep_digits else reading} "

    return str(_ANY_RULE.sub(apply_rule, phrase))
