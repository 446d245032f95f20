"""Optional dependencies, and what to say when one is absent."""

import shlex
import sys
from importlib.util import find_spec

from fairhear.errors import InputError

_MODULES = {
    "models": ("torch", "transformers", "pocketsphinx", "accelerate"),
    "ge2e": ("torch", "resemblyzer"),
    "explore": ("flask",),
    "cluster": ("distributed",),
}


def require_extra(extra: str, purpose: str) -> None:
    if any(find_spec(module) is None for module in _MODULES[extra]):
        # This interpreter's pip reads the extra from the installed fairhear, and seeks no other.
        command = f'{shlex.quote(sys.executable)} -m pip install "fairhear[{extra}]"'
        raise InputError(f"{purpose} needs the '{extra}' extra. Run: {command}")
