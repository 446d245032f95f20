"""The rates that results hold."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from fairhear.options import plain
from fairhear.scoring.terms import KEYWORDS

if TYPE_CHECKING:
    from fairhear.stats.ratio import Estimate


@dataclass(frozen=True)
class TermRate:
    """`errors` counts the occurrences that were not recognised whole."""

    occurrences: float
    errors: float
    interval: tuple[float, float] | None
    against: dict[str, "Estimate"] = field(default_factory=dict)
    """Its `gap` to everyone else's rate, or its `change` from a baseline's."""
    most_missed: tuple[dict[str, Any], ...] | None = None

    @property
    def error_rate(self) -> float | None:
        return self.errors / self.occurrences if self.occurrences else None

    def to_dict(self) -> dict[str, Any]:
        keys = {name: getattr(self, name) for name in ("occurrences", "errors", "error_rate")}
        keys["error_rate_interval"] = self.interval
        for name, estimate in self.against.items():
            keys |= {name: estimate.value, f"{name}_interval": estimate.interval}
        listed = {} if self.most_missed is None else {"most_missed": self.most_missed}
        return dict(plain(keys | listed))


@dataclass(frozen=True)
class TermRates:
    """`keywords` if any were given, and `names`, `numbers` and `terms` if any are tagged."""

    by_kind: dict[str, TermRate] = field(default_factory=dict)

    @property
    def keywords(self) -> TermRate | None:
        return self.by_kind.get(KEYWORDS)

    @property
    def entities(self) -> dict[str, TermRate] | None:
        return {kind: rate for kind, rate in self.by_kind.items() if kind != KEYWORDS} or None

    def against(self, name: str, estimates: dict[str, "Estimate"]) -> "TermRates":
        rates = self.by_kind.items()
        return TermRates({k: replace(rate, against={name: estimates[k]}) for k, rate in rates})

    def to_dict(self) -> dict[str, Any]:
        return {"keywords": plain(self.keywords), "entities": plain(self.entities)}
