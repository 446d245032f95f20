"""How the explorer's tables name their columns and write their cells."""

from fairhear.errors import counted as counted
from fairhear.report.figures import rate

_HEADINGS = {"wer": "WER", "id": "Clip", "change": "Change in errors"}
_LONGEST_CELL = 300


def heading(column: str) -> str:
    return _HEADINGS.get(column, column[:1].upper() + column[1:])


def cell(column: str, value: object) -> str:
    if value is None:
        return "–"
    if isinstance(value, float):
        if column == "wer" or (column == "confidence" and 0 <= value <= 1):
            return rate(value)
        return f"{value:,.4g}" if abs(value) < 1000 else f"{value:,.1f}"
    if column == "change" and isinstance(value, int) and value:
        return f"{value:+,}"
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
