"""Functions that users name as `module:function` or `path/to/file.py:function`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fairhear.errors import InputError


def folder_of(name: str) -> Path:
    """An installed command does not search the working directory, where users keep their module."""
    return file.parent if (file := _file(name)) else Path.cwd()


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    sys.path.append(entry := str(folder))
    try:
        yield
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(entry)]


def import_function(name: str, role: str) -> Callable[..., Any]:
    """`role` is what a message calls it."""
    file = _file(name)
    try:
        with importing_from(folder_of(name)):
            found = resolve_name(f"{file.stem}:{name.rpartition(':')[2]}" if file else name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot load the {role} {name} ({type(error).__name__}: {error}). Write "
            "module:function, with the module installed or in the working directory."
        ) from error
    if file and Path(import_module(file.stem).__file__ or "").resolve() != file:
        raise InputError(f"Another module than {file} has the name {file.stem}. Rename the file.")
    if not callable(found):
        raise InputError(f"The {role} {name} is not a function.")
    function: Callable[..., Any] = found
    return function


def _file(name: str) -> Path | None:
    """Not the module `py` of a package."""
    path = Path(name.rpartition(":")[0]).expanduser()
    return path.resolve() if path.suffix == ".py" and path.is_file() else None
