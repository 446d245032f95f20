"""The readings of money, times, dates, fractions and measures, given their written parts."""

import re
import unicodedata

from fairhear.scoring.choices import either
from fairhear.scoring.english import numbers
from fairhear.scoring.english.numbers import AND, cardinal, decimal, ordinal, plural, whole_number

# The unit and its plural, then the same for its hundredth.
CURRENCIES = {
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
UNITS = {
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
MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"

Fields = dict[str, str]


def read_money(found: Fields) -> str:
    one, many, small_one, small_many = CURRENCIES[found["sign"]]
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


def read_money_range(found: Fields) -> str:
    """The currency is said once, at the end, or after each amount."""
    low = either(decimal(found["low"]), read_money({"sign": found["sign"], "amount": found["low"]}))
    return f"{low} {either('to', '')} {read_money(found)}"


def _one_or_a(amount: str) -> str:
    return either("one", "a") if amount == "1" else decimal(amount)


def read_time(found: Fields) -> str:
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


def read_month_day(found: Fields) -> str:
    day = int(found["day"])
    plain = () if "nth" in found else (cardinal(day),)
    return f"{_month(found)} {either(ordinal(day), *plain, f'the {ordinal(day)}')}"


def read_day_month(found: Fields) -> str:
    day = int(found["day"])
    plain = () if "nth" in found else (cardinal(day),)
    long = f"{either('the', '')} {ordinal(day)} of"
    return f"{either(*plain, ordinal(day), long)} {_month(found)}"


def _month(found: Fields) -> str:
    written = found["month"].lower()
    name = next(name for name in MONTHS.split("|") if name.startswith(written))
    return either(name, written)


def read_date(found: Fields) -> str:
    """Figure by figure, or by name. Without a leading year, either figure may be the month."""
    written = [found[name] for name in ("leading", "one", "other", "year") if name in found]
    readings = [" ".join(map(whole_number, written))]
    year = whole_number(found.get("leading") or found["year"])
    orders = [("one", "other")] if "leading" in found else [("one", "other"), ("other", "one")]
    for month, day in orders:
        if int(found[month]) <= 12:
            fields = {"month": MONTHS.split("|")[int(found[month]) - 1], "day": found[day]}
            readings += [f"{read(fields)} {year}" for read in (read_month_day, read_day_month)]
    return either(*readings)


def read_fraction(found: Fields) -> str:
    written = unicodedata.normalize("NFKC", found["fraction"])
    above, below = map(int, re.split("[/⁄]", written))
    plain = f"{cardinal(above)} {either('', 'over', 'out of', 'slash')} {cardinal(below)}"
    head = whole_number(found["whole"]) if "whole" in found else ""
    if not 0 < above < below:
        return f"{head} {plain}"
    part = numbers.fraction(above, below)
    readings = (f"{head} and {part}" if head else part, f"{head} {plain}")
    return either(*readings[:: 1 if below <= 10 else -1])


def read_decade(found: Fields) -> str:
    number = int(found["digits"])
    forms = [cardinal(number)]
    if number > 100 and number % 1000:
        forms.insert(0 if numbers.is_year(number) else 1, numbers.in_pairs(number))
    others = f"{forms[0]} {either('s', 'seconds')}"
    return either(*map(plural, forms), *(f"{form}'s" for form in forms), others)


def read_quantity(found: Fields) -> str:
    amount = found["amount"]
    if "scale" in found:
        return f"{_one_or_a(amount)} {found['scale']}"
    reading = decimal(amount)
    # "9.30" and "9.99" are a time and a price as often as decimals.
    if re.fullmatch(r"[1-9]\d?\.(15|30|45|99)", amount):
        reading = either(reading, " ".join(map(whole_number, amount.split("."))))
    if unit := found.get("unit", "").lower():
        names = sorted(UNITS[unit], key=lambda name: amount == "1" and name.endswith("s"))
        # A lone letter is as likely to belong to a code (5G, 4K) as to be a unit.
        letters = (unit, " ".join(unit))
        reading += " " + (either(*letters, *names) if len(unit) == 1 else either(*names, *letters))
    return reading
