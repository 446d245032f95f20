"""A routed model's folder: a base model, its fine-tune, and the router between them."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairhear.errors import InputError
from fairhear.models.registry import ROUTED
from fairhear.models.router import Router
from fairhear.models.source import Model, ModelSource, copy_model_files, find_model

# A router of version 1 trusts every clip that it takes.
FORMAT_VERSION = 2
BASE, TUNED, ROUTER = "base", "tuned", "router.safetensors"


@dataclass(frozen=True)
class Routed:
    base: Model
    tuned: Model
    router: Router

    @classmethod
    def read(cls, model: Model) -> "Routed":
        """Both parts run as `model` is to."""
        from safetensors import SafetensorError

        folder, config = Path(model.source.name), model.source.settings_in("config.json")
        try:
            if config["format_version"] > FORMAT_VERSION:
                raise InputError(f"{folder} is from a newer fairhear. Upgrade to use it.")
            router = Router.load(folder / ROUTER)
            base, tuned = (_part(folder, name, **config[name]) for name in (BASE, TUNED))
        except (KeyError, TypeError, OSError, SafetensorError) as error:
            raise InputError(
                f"The routed model {folder} is damaged ({error!r}). "
                "Give the whole model folder from fairhear fix."
            ) from None
        return cls(replace(model, source=base), replace(model, source=tuned), router)

    def write(self, folder: Path, cohort: str) -> None:
        """A base from the hub is named by its revision. One in a folder is copied, to stay put."""
        config = {"model_type": ROUTED, "format_version": FORMAT_VERSION, "cohort": cohort}
        parts = {
            name: _kept(model.source, folder / name)
            for name, model in ((BASE, self.base), (TUNED, self.tuned))
        }
        self.router.save(folder / ROUTER)
        settings = config | {"language": self.base.language} | parts
        (folder / "config.json").write_text(json.dumps(settings, indent=2) + "\n")


def own_language(read: Callable[[str], dict[str, Any]]) -> str:
    return str(read("config.json").get("language", "en"))


def _kept(source: ModelSource, folder: Path) -> dict[str, str | None]:
    if not Path(source.name).is_dir():
        return {"name": source.name, "revision": source.revision}
    copy_model_files(source, folder)
    return {"name": None, "revision": source.revision}


def _part(folder: Path, part: str, name: str | None, revision: str) -> ModelSource:
    if name is None and not (folder / part).is_dir():
        raise FileNotFoundError(part)
    source = find_model(f"{name}@{revision}" if name else folder / part)
    if source.revision != revision:
        raise InputError(
            f"{folder / part} has changed since fairhear fix wrote it, so its router and its "
            "report no longer hold. Restore it, or run fairhear fix again."
        )
    return source
