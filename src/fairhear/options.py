"""How a command declares its options: as the fields of a frozen dataclass.

A field has the option's name, type, default and, in its docstring, help. `Annotated` adds a `Kind`
with its check, and perhaps a `Flag` and the heading that `--help` shows it under. The function,
the command line, a result's `settings` and a study's keys all follow from that.
"""

import ast
import inspect
import math
import sys
import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from functools import cache, wraps
from itertools import pairwise
from numbers import Integral, Real
from os import PathLike, fspath
from typing import Annotated, Any, ParamSpec, TypeAlias, TypeVar

from fairhear.errors import InputError

FilePath: TypeAlias = str | PathLike[str]
# Marks an option that changes no figure, or that a result records in some other way.
UNRECORDED = object()


@dataclass(frozen=True)
class Kind:
    """A sort of value. `check` takes the option's flag and a value, and returns it tidied."""

    metavar: str | None = None
    check: Callable[[str, Any], Any] | None = None
    typed_as: type = str
    """On the command line. `PathLike` for a path."""
    repeatable: bool = False
    recorded: bool = True
    """Whether it goes into `settings` as given. Paths and people's ids do not."""


@dataclass(frozen=True)
class Flag:
    """How the command line differs from the function."""

    name: str | None = None
    default: str | None = None
    required: bool = False


@dataclass(frozen=True)
class Option:
    name: str
    annotation: Any
    default: Any
    positional: bool
    kind: Kind
    cli: Flag
    heading: str | None
    owner: type

    @property
    def flag(self) -> str:
        return self.cli.name or "--" + self.name.replace("_", "-")

    @property
    def is_negatable(self) -> bool:
        """It has a `--no-` form too."""
        return self.kind.typed_as is bool and self.default is not False

    @property
    def help(self) -> list[str]:
        """Its paragraphs. Those after the first concern Python alone."""
        text = _docstrings(self.owner.__module__)[self.owner.__name__, self.name]
        return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


class Options:
    """Checked when made. A subclass checks the options that depend on each other together."""

    def __post_init__(self) -> None:
        for option in options_of(type(self)):
            value = getattr(self, option.name)
            if option.kind.check and not (value is None and option.default is None):
                object.__setattr__(self, option.name, option.kind.check(option.flag, value))
        self.check_together()

    def check_together(self) -> None:
        pass

    def settings(self, **resolved: Any) -> dict[str, Any]:
        """What a result records. `resolved` has what the options came to: a model's revision."""
        recorded = (option for option in options_of(type(self)) if option.kind.recorded)
        values = {option.name: getattr(self, option.name) for option in recorded}
        # Twice, so that the resolved come first and also win.
        return {name: plain(value) for name, value in (resolved | values | resolved).items()}


def options_of(declared: Any) -> tuple[Option, ...]:
    """Of a subclass of `Options`. A command's own come before those that it shares."""
    return _options_of(declared)


@cache
def _options_of(declared: Any) -> tuple[Option, ...]:
    found, defaults = {}, {each.name: each for each in fields(declared)}
    for owner in declared.__mro__:
        for name, hint in inspect.get_annotations(owner).items():
            if name in defaults and name not in found:
                marks = {type(mark): mark for mark in getattr(hint, "__metadata__", ())}
                annotation = hint.__origin__ if marks else hint
                kind = marks.get(Kind, Kind(typed_as=_number_type(annotation)))
                kind = replace(kind, recorded=False) if object in marks else kind
                found[name] = Option(
                    name,
                    annotation,
                    default=defaults[name].default,
                    positional=not defaults[name].kw_only,
                    kind=replace(kind, typed_as=bool) if annotation is bool else kind,
                    cli=marks.get(Flag, Flag()),
                    heading=marks.get(str),
                    owner=owner,
                )
    return tuple(sorted(found.values(), key=lambda option: not option.positional))


def _number_type(annotation: Any) -> type:
    """For an option declared without a kind: `int`, `float | None`, or else text."""
    return next((each for each in (int, float) if annotation in (each, each | None)), str)


@cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    """Of each class's fields. Editors show these, but Python does not keep them."""
    classes = ast.parse(inspect.getsource(sys.modules[module])).body
    return {
        (owner.name, ast.unparse(field.target)): inspect.cleandoc(ast.literal_eval(after.value))
        for owner in classes
        if isinstance(owner, ast.ClassDef)
        for field, after in pairwise(owner.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


Keywords = ParamSpec("Keywords")
Declared = TypeVar("Declared", bound=Options)
Returned = TypeVar("Returned")

_last_steps: ContextVar[list[Callable[[], object]] | None] = ContextVar("last_steps", default=None)


def when_done(step: Callable[[], object]) -> None:
    """Take this step once the command that the user gave has its result."""
    if (steps := _last_steps.get()) is not None:
        steps.append(step)


@contextmanager
def _running_command() -> Iterator[None]:
    outer, steps = _last_steps.get(), list[Callable[[], object]]()
    token = _last_steps.set(steps if outer is None else outer)
    try:
        yield
    finally:
        _last_steps.reset(token)
    for step in steps:
        step()


def command(
    declared: Callable[Keywords, Declared],
) -> Callable[[Callable[[Declared], Returned]], Callable[Keywords, Returned]]:
    """Turns `run(options)` into the public function, whose keywords are the options."""

    def publish(run: Callable[[Declared], Returned]) -> Callable[Keywords, Returned]:
        @wraps(run)
        def function(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Returned:
            with _running_command():
                return run(declared(*arguments, **keywords))

        options = options_of(declared)
        signature = inspect.signature(run).replace(parameters=[*map(_parameter, options)])
        function.__dict__["__signature__"] = signature
        about = filter(None, [inspect.getdoc(declared), inspect.getdoc(run), "Args:"])
        function.__doc__ = "\n".join(["\n\n".join(about), *map(_described, options)])
        return function

    return publish


def _parameter(option: Option) -> inspect.Parameter:
    kinds = inspect.Parameter
    return inspect.Parameter(
        option.name,
        kinds.POSITIONAL_OR_KEYWORD if option.positional else kinds.KEYWORD_ONLY,
        default=kinds.empty if option.default is MISSING else option.default,
        annotation=option.annotation,
    )


def _described(option: Option) -> str:
    text = f"{option.name}: {' '.join(option.help)}"
    return textwrap.fill(text, 92, initial_indent=" " * 4, subsequent_indent=" " * 8)


def plain(value: Any) -> Any:
    """Dataclasses as dictionaries, tuples as lists and paths as text, as JSON would give them."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, PathLike):
        return str(value)
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def listed(items: object) -> list[Any]:
    """A repeatable option as a list. A bare string is one item, not letters."""
    if items is None:
        return []
    return list(items) if isinstance(items, Sequence) and not isinstance(items, str) else [items]


def path_argument(path: FilePath) -> str:
    """For a command line, on which it must not be taken for a flag."""
    return f"./{text}" if (text := fspath(path)).startswith("-") else text


def check_choice(flag: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        *others, last = choices
        either = f"{', '.join(others)} or {last}" if others else last
        raise InputError(f"{flag} {value}: choose {either}.")
    return value


def whole_number(flag: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{flag} {value}: give a whole number, {least} or more.")
    return int(value)


def fraction(flag: str, value: str | float, most: float = 1.0, *, zero: bool = False) -> float:
    """A share above 0, or from 0 if `zero`, written like `20%` or `0.2`."""
    text = str(value).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not (0 < share <= most or (zero and share == 0)):
        raise InputError(f"{flag} {value}: give a share up to {most:.0%}, written like 20% or 0.2.")
    return share


def choice(*choices: str) -> Kind:
    return Kind("|".join(choices), lambda flag, value: check_choice(flag, value, choices))


def whole(least: int) -> Kind:
    return Kind("N", lambda flag, value: whole_number(flag, value, least), int)


def share(most: float = 1.0, *, zero: bool = False) -> Kind:
    return Kind("SHARE", lambda flag, value: fraction(flag, value, most, zero=zero))


def number(metavar: str, least: float, below: float = math.inf, of: str | None = None) -> Kind:
    def check(flag: str, value: object) -> float:
        if not isinstance(value, Real) or not least <= float(value) < below:
            limit = f" and below {below:g}" if below < math.inf else ""
            wanted = f"the number of {of}" if of else f"a number, {least:g} or more{limit}"
            raise InputError(f"{flag} {value}: give {wanted}.")
        return float(value)

    return Kind(metavar, check, float)


def names(metavar: str) -> Kind:
    return Kind(metavar, lambda _, value: listed(value), repeatable=True)


def path(metavar: str, *, repeatable: bool = False) -> Kind:
    return Kind(metavar, typed_as=PathLike, repeatable=repeatable, recorded=False)


MODELS = "Models"
Share: TypeAlias = str | float
Columns = Annotated[str | Sequence[str] | None, names("COLUMN")]
ModelName = Annotated[FilePath | None, Kind("NAME", recorded=False)]
# A function takes a list of 16 kHz mono arrays, and returns texts or (text, confidence) pairs.
RecogniserOrName: TypeAlias = FilePath | Callable[[list[Any]], Iterable[Any]]
RecogniserName = Annotated[RecogniserOrName | None, Kind("NAME", recorded=False)]
Format = Annotated[str | None, Kind("FORMAT", recorded=False)]


@dataclass(frozen=True, kw_only=True)
class Seeded(Options):
    seed: Annotated[int, whole(0)] = 0
    """Seed of every random choice."""


@dataclass(frozen=True, kw_only=True)
class OnDevice(Options):
    device: Annotated[str, Kind("DEVICE", recorded=False), MODELS] = "auto"
    """cpu, cuda or cuda:1. auto takes a GPU if there is one."""


@dataclass(frozen=True, kw_only=True)
class OnCluster(OnDevice):
    scheduler: Annotated[object, Kind("ADDRESS", recorded=False), MODELS] = None
    """Send the work to this Dask cluster.

    A Dask client serves too.
    """
