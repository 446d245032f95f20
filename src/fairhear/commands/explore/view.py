"""All that an address says: the filters, the systems, the order and the page."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from werkzeug.datastructures import MultiDict

from fairhear.commands.explore.results import Results
from fairhear.errors import InputError
from fairhear.report.figures import confusion

# Each kind of filter, and how it reads. A confusion is two words and a space; either may be empty.
FILTERS = {
    "cohort": "{}",
    "speaker": "speaker {}",
    "where": "{}",
    "word": 'with "{}"',
    "missed": '"{}" wrong',
    "broke": '"{}" now wrong',
    "righted": '"{}" now right',
    "confusion": "{}",
    "failure": "{}",
    "change": "{}",
    "review": "{}",
}


class Filter(NamedTuple):
    kind: str
    value: str

    @property
    def words(self) -> tuple[str | None, str | None]:
        """Of a confusion: the one said, and the one heard."""
        said, _, heard = self.value.partition(" ")
        return said or None, heard or None

    @property
    def name(self) -> str:
        if self.kind == "confusion":
            return confusion(*self.words)
        return FILTERS[self.kind].format(self.value)


@dataclass(frozen=True)
class View:
    filters: tuple[Filter, ...]
    system: str | None
    against: str | None
    sort: str | None
    descending: bool
    page: int

    @classmethod
    def of(cls, query: MultiDict[str, str], results: Results) -> "View":
        names = list(results.systems)
        for name in filter(None, (query.get("system"), query.get("against"))):
            if name not in names:
                raise InputError(f"These results have no system {name}.")
        usual = names[1:] if results.command in ("compare", "fix") else names
        system = query.get("system") or next(iter(usual), None)
        others = (name for name in (query.get("against"), *names) if name and name != system)
        filters = (Filter(kind, each) for kind in FILTERS for each in query.getlist(kind) if each)
        return cls(
            tuple(dict.fromkeys(filters)),
            system,
            next(others, None),
            query.get("sort") or None,
            query.get("order") != "up",
            max(query.get("page", 1, type=int), 1),
        )

    def query(self, *, without: Filter | None = None, **changes: Any) -> dict[str, Any]:
        """For a link that keeps the filters and the systems. A filter in `changes` is added."""
        query: dict[str, Any] = {}
        added = (Filter(kind, changes.pop(kind)) for kind in FILTERS if kind in changes)
        for each in dict.fromkeys([*self.filters, *added]):
            if each != without:
                query.setdefault(each.kind, []).append(each.value)
        if self.against:
            query |= {"system": self.system, "against": self.against}
        return query | changes

    @property
    def both_systems(self) -> tuple[str, str]:
        if not (self.system and self.against):
            raise InputError("Only results of two systems or more have changes.")
        return self.system, self.against

    def up_to(self, last: Filter) -> "View":
        return replace(self, filters=self.filters[: self.filters.index(last) + 1])

    @property
    def order(self) -> dict[str, str | None]:
        """For a link that keeps the order too."""
        return {"sort": self.sort, "order": None if self.descending else "up"}
