"""Optional dependencies, and what to say when one is absent."""

from importlib.util import find_spec

from fairhear.errors import InputError

_MODULES = {"models": ("torch", "transformers", "pocketsphinx"), "ge2e": ("torch", "resemblyzer")}


def require_extra(extra: str, purpose: str) -> None:
    if any(find_spec(module) is None for module in _MODULES[extra]):
        raise InputError(
            f"{purpose} needs the '{extra}' extra. "
            f'In a clone of fairhear, run: pip install ".[{extra}]"'
        )
