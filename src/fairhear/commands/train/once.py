"""Training for commands that run it among other steps, so that none is trained twice."""

from dataclasses import dataclass
from json import loads
from pathlib import Path
from typing import Any

from fairhear.audio.clips import clips
from fairhear.commands.train.run import train
from fairhear.corpus.load import Corpus
from fairhear.ledger import Ledger
from fairhear.models.source import find_model
from fairhear.runtime.cache import cache_key
from fairhear.runtime.results_folder import RESULT
from fairhear.version import VERSION


@dataclass(frozen=True)
class Finished:
    """What a model's folder records of its training."""

    out: Path
    updates: int
    planned_updates: int
    seconds: float
    hours: float
    parameters: int
    resumed_at: int | None
    settings: dict[str, Any]
    ledger: Ledger

    @classmethod
    def read(cls, folder: Path) -> "Finished":
        record = loads((folder / RESULT).read_bytes())
        return cls(
            folder,
            record["updates"],
            record.get("planned_updates", record["updates"]),
            record.get("seconds", 0.0),
            record["hours"],
            record["parameters"],
            record["resumed_at"],
            record["settings"],
            Ledger.from_entries((e["id"], e["reason"], e["detail"]) for e in record["ledger"]),
        )


def folder_for(parent: Path, options: dict[str, Any], *corpora: Corpus) -> Path:
    """Named by all that decides what a command makes of these corpora."""
    named = {key: getattr(value, "__qualname__", value) for key, value in sorted(options.items())}
    cohort = options.get("cohort")
    data = [
        (
            [clip.fingerprint() for clip in clips(corpus.table)],
            corpus.table["text"].to_list(),
            cohort.label(corpus.table).to_list() if cohort else None,
        )
        for corpus in corpora
    ]
    key = cache_key(
        VERSION,
        {key: str(value) for key, value in named.items() if key != "device"},
        find_model(options["model"]).revision if "model" in options else None,
        data,
    )
    return parent / key[:16]


def train_once(parent: Path, corpus: Corpus, options: dict[str, Any]) -> Finished:
    folder = folder_for(parent, options, corpus)
    if not (folder / RESULT).is_file():
        train(corpus, out=folder, **options)
    return Finished.read(folder)
