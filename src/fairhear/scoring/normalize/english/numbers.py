"""The usual ways to say a number in English."""

import re
from itertools import groupby

from fairhear.scoring.choices import either

_ONES = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = {10**12: "trillion", 10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_INDIAN_SCALES = {10**7: "crore", 10**5: "lakh", 1000: "thousand", 100: "hundred"}
_ORDINALS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}
# Anything longer has no name, and is read digit by digit.
MAX_DIGITS = 15

ZERO = either("zero", "oh", "o", "naught")
OH = either("oh", "o", "zero")
AND = either("", "and")


def cardinal(number: int, scales: dict[int, str] = _SCALES, *, leading: bool = True) -> str:
    """`150` is "one hundred fifty", with or without "and", and with "a" or nothing for "one"."""
    if number < 20:
        return _ONES[number]
    if number < 100:
        tens, ones = divmod(number, 10)
        return _TENS[tens - 2] + (f" {_ONES[ones]}" if ones else "")
    size = next(size for size in scales if size <= number)
    count, rest = divmod(number, size)
    one = count == 1 and leading
    head = either("one", "a", "") if one else cardinal(count, scales, leading=leading)
    if not rest:
        return f"{head} {scales[size]}"
    link = f"{AND} " if rest < 100 else ""
    return f"{head} {scales[size]} {link}{cardinal(rest, scales, leading=False)}"


def ordinal(number: int) -> str:
    head, space, last = cardinal(number).rpartition(" ")
    regular = f"{last[:-1]}ieth" if last.endswith("y") else f"{last}th"
    return head + space + _ORDINALS.get(last, regular)


def plural(words: str) -> str:
    if words.endswith("y"):
        return f"{words[:-1]}ies"
    return f"{words}es" if words.endswith("x") else f"{words}s"


def digit_by_digit(digits: str) -> str:
    words = []
    for digit, run in groupby(digits):
        word, times = ZERO if digit == "0" else _ONES[int(digit)], len(list(run))
        each = " ".join([word] * times)
        name = {2: "double", 3: "triple"}.get(times)
        words.append(either(each, f"{name} {word}") if name else each)
    return " ".join(words)


def two_digits(number: int) -> str:
    """The minutes of a time or the end of a year: "oh five", "fifty"."""
    return f"{OH} {cardinal(number)}" if number < 10 else cardinal(number)


def in_pairs(number: int) -> str:
    """As a year or a room: "nineteen oh five", "nineteen hundred", "one twenty"."""
    head, rest = divmod(number, 100)
    return f"{cardinal(head)} {two_digits(rest) if rest else 'hundred'}"


def whole_number(written: str) -> str:
    """Every usual reading of a run of digits, which may be grouped by commas or spaces."""
    if " " in written:
        grouped = whole_number(written.replace(" ", ","))
        apart = " ".join(map(whole_number, written.split()))
        return either(grouped, apart) if " 0" in written else either(apart, grouped)
    digits = written.replace(",", "")
    if re.fullmatch("0[1-9]00", digits):  # an hour, or a telephone prefix
        return either(digit_by_digit(digits), f"{OH} {cardinal(int(digits[1]))} hundred")
    if len(digits) > MAX_DIGITS or (digits.startswith("0") and len(digits) > 1):
        return digit_by_digit(digits)
    number = int(digits)
    if number < 10:
        return digit_by_digit(digits)
    readings = [cardinal(number)]
    hundreds, rest = divmod(number, 100)
    in_hundreds = 10 < hundreds < 100 and hundreds % 10 != 0
    if in_hundreds:
        tail = f" {AND} {cardinal(rest)}" if rest else ""
        readings.append(f"{cardinal(hundreds)} hundred{tail}")
    groups = written.split(",")
    if 0 < hundreds < 100 and (rest or in_hundreds):
        year = len(groups) == 1 and is_year(number)
        readings.insert(0 if year else len(readings), in_pairs(number))
    if len(groups) == 1:
        # Seven digits without a comma are more often a telephone number than a round quantity.
        code = len(digits) >= 7 and not digits.endswith("000")
        readings.insert(0 if code else len(readings), digit_by_digit(digits))
    elif len(groups[1]) == 2:
        readings.insert(0, cardinal(number, _INDIAN_SCALES))
    return either(*readings)


def is_year(number: int) -> bool:
    return 1100 <= number < 2000 or 2010 <= number < 2100


def decimal(written: str) -> str:
    """A whole number, or one with any number of points: `3.14`, `.5`, `1.2.3`."""
    whole, *parts = written.split(".")
    if not parts:
        return whole_number(whole)
    head = {"": either("", ZERO), "0": either(ZERO, "")}.get(whole) or whole_number(whole)
    reading = head
    for part in parts:
        as_number = [cardinal(int(part))] if len(part) in (2, 3) and part[0] != "0" else []
        reading += f" {either('point', 'dot')} {either(digit_by_digit(part), *as_number)}"
    if parts == ["5"] and whole.strip("0"):
        return either(reading, f"{head} and a half")
    return reading


def fraction(above: int, below: int) -> str:
    names = {2: ("half",), 4: ("quarter", "fourth")}.get(below, (ordinal(below),))
    if above == 1:
        return f"{either('one', 'a', 'an', '')} {either(*names)}"
    return f"{cardinal(above)} {either(*map(plural, names))}"
