"""The readings of money, times, dates, fractions and measures, given their written parts."""

import re
import unicodedata

from fairhear.scoring.choices import either, figure, usual_reading
from fairhear.scoring.normalize.english import numbers
from fairhear.scoring.normalize.english.lexicon import SELDOM_SPOKEN
from fairhear.scoring.normalize.english.numbers import cardinal, ordinal, plural, whole_number

# The unit and its plural, then the same for its hundredth.
CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": (figure("pound", "£"), figure("pounds", "£"), "penny", either("pence", "p")),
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
    **dict.fromkeys(("lb", "lbs"), (figure("pounds", "lb"), figure("pound", "lb"))),
    "m": ("meters", "meter", "million"),
    "mph": ("miles per hour", "miles an hour"),
    "p": ("pence",),
    "°c": ("degrees celsius", "degrees centigrade", figure("degrees", "°c")),
    "°f": ("degrees fahrenheit", figure("degrees", "°f")),
}
MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
_BETWEEN = {":": either("", "to"), "/": either("", "slash", "over", "out of")}
_PLURAL = re.compile(r"s\W*$")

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
    in_full = f"{_number(amount)} {either(many, one)}"
    if len(cents) != 2 or not cents.isdigit():
        return in_full
    change, small = _number(str(int(cents))), small_one if cents == "01" else small_many
    if not whole.strip("0"):
        return either(f"{change} {small}", in_full)
    return either(
        f"{_one_or_a(whole)} {unit} {numbers.AND} {change} {either(small, '')}",
        figure(
            f"{whole_number(whole)} {numbers.two_digits(int(cents))}",
            f"{_value(amount)} {usual_reading(many)}",
        ),
        in_full,
    )


def read_money_range(found: Fields) -> str:
    """The currency is said once, at the end, or after each amount."""
    low = either(_number(found["low"]), read_money({"sign": found["sign"], "amount": found["low"]}))
    return f"{low} {either('to', '')} {read_money(found)}"


def _value(written: str) -> str:
    digits = written.replace(",", "").replace(" ", "")
    return f"0{digits}" if digits.startswith(".") else digits


def _number(written: str) -> str:
    return figure(numbers.decimal(written), _value(written))


def _one_or_a(amount: str) -> str:
    return figure(either("one", "a"), "1") if amount == "1" else _number(amount)


def read_ordinal(found: Fields) -> str:
    number = int(_value(found["digits"]))
    return figure(ordinal(number), _nth(number))


def _nth(number: int) -> str:
    endings = {} if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def read_height(found: Fields) -> str:
    feet, inches = found["feet"], found["inches"]
    unit = either("", "inches", "inch")
    return either(
        f"{_number(feet)} {either('foot', 'feet')} {numbers.AND} {_number(inches)} {unit}",
        figure(f"{cardinal(int(feet))} {cardinal(int(inches))}", f"{feet}'{inches}"),
    )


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
    meanings = [f"{hour}:{minute:02}", *([] if minute else [str(hour)])]
    if found["hour"].startswith("0"):
        meanings.append(f"{hour:02}{minute:02}")
    if half:
        meanings.append(f"{hour}-{minute:02}")
    return f"{figure(either(*readings), *meanings)} {suffix}"


def read_month_day(found: Fields) -> str:
    day = int(found["day"])
    return f"{_month(found)} {figure(_after_month(day, 'nth' in found), str(day), _nth(day))}"


def read_day_month(found: Fields) -> str:
    day = int(found["day"])
    return f"{figure(_before_month(day, 'nth' in found), str(day), _nth(day))} {_month(found)}"


def _after_month(day: int, nth: bool = False) -> str:
    plain = () if nth else (cardinal(day),)
    return either(ordinal(day), *plain, f"the {ordinal(day)}")


def _before_month(day: int, nth: bool = False) -> str:
    plain = () if nth else (cardinal(day),)
    return either(*plain, ordinal(day), f"{either('the', '')} {ordinal(day)} of")


def _month(found: Fields) -> str:
    written = found["month"].lower()
    name = next(name for name in MONTHS.split("|") if name.startswith(written))
    return either(name, written)


def read_date(found: Fields) -> str:
    """Figure by figure, or by name. Without a leading year, either figure may be the month."""
    written = [found[name] for name in ("leading", "one", "other", "year") if name in found]
    readings = [" ".join(map(whole_number, written))]
    year = found.get("leading") or found["year"]
    one, other = int(found["one"]), int(found["other"])
    for month, day in [(one, other)] if "leading" in found else [(one, other), (other, one)]:
        if month <= 12:
            name, said = MONTHS.split("|")[month - 1], whole_number(year)
            readings += [
                f"{name} {_after_month(day)} {said}",
                f"{_before_month(day)} {name} {said}",
            ]
    meanings = [f"{one}/{other}/{year}", "-".join(written)]
    # Two dates in opposite orders are the same only if one of them shows which is the month.
    if "leading" in found or max(one, other) > 12:
        meanings.append(f"{other}/{one}/{year}")
    return figure(either(*readings), *meanings)


def read_fraction(found: Fields) -> str:
    written = unicodedata.normalize("NFKC", found["fraction"])
    above, below = map(int, re.split("[/⁄]", written))
    plain = f"{cardinal(above)} {either('', 'over', 'out of', 'slash')} {cardinal(below)}"
    whole = found.get("whole", "")
    head = whole_number(whole) if whole else ""
    meanings = [f"{whole}-{above}/{below}".lstrip("-")]
    if (above, below) == (1, 2):
        meanings.append(_value(f"{whole}.5"))
    elif above == below or (above, below) == (24, 7):
        meanings.append(f"{above}-{below}")  # sayings, which are written both ways
    if not 0 < above < below:
        return figure(f"{head} {plain}", *meanings)
    part = numbers.fraction(above, below)
    readings = (f"{head} and {part}" if head else part, f"{head} {plain}")
    return figure(either(*readings[:: 1 if below <= 10 else -1]), *meanings)


def read_decade(found: Fields) -> str:
    number = int(found["digits"])
    forms = [cardinal(number)]
    if number > 100 and number % 1000:
        forms.insert(0 if numbers.is_year(number) else 1, numbers.in_pairs(number))
    others = f"{forms[0]} {either('s', 'seconds')}"
    reading = either(*map(plural, forms), *(f"{form}'s" for form in forms), others)
    return figure(reading, f"{number}s")


def read_quantity(found: Fields) -> str:
    amount = found["amount"]
    parts = re.split("([:/])", amount)
    reading = " ".join(_BETWEEN.get(part) or numbers.decimal(part) for part in parts)
    if amount == "1" and "scale" in found:
        reading = either("one", "a")
    bound = found.get("bound", "")
    meanings = [bound + _value(amount)]
    if " " in amount:
        meanings.append(bound + amount.replace(" ", "-"))
    reading = figure(f"{SELDOM_SPOKEN[bound]} {reading}" if bound else reading, *meanings)
    if "scale" in found:
        return f"{reading} {found['scale']}"
    # "9.30" and "9.99" are a time and a price as often as decimals.
    if re.fullmatch(r"[1-9]\d?\.(15|30|45|99)", amount):
        pair = " ".join(map(whole_number, amount.split(".")))
        reading = either(reading, figure(pair, amount, amount.replace(".", ":")))
    if unit := found.get("unit", "").lower():
        names = sorted(UNITS[unit], key=lambda name: amount == "1" and bool(_PLURAL.search(name)))
        # A lone letter is as likely to belong to a code (5G, 4K) as to be a unit.
        letters = (unit, " ".join(unit))
        reading += " " + (either(*letters, *names) if len(unit) == 1 else either(*names, *letters))
    return reading
