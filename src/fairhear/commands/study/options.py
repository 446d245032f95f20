"""The options of `study`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from fairhear.options import FilePath, Flag, Kind, OnDevice, listed, names, path, whole_number


def _seeds(flag: str, seeds: object) -> list[int]:
    return list(dict.fromkeys(whole_number(flag, seed, 0) for seed in listed(seeds)))


@dataclass(frozen=True)
class StudyOptions(OnDevice):
    """Train and compare several arms with several seeds, as one table. Repeat it to resume."""

    config: Annotated[FilePath, path("CONFIG")]
    """A TOML file with the data, the seeds and the arms."""
    _: KW_ONLY
    data: Annotated[FilePath | None, path("FOLDER")] = None
    """Where its paths start. Otherwise beside the file."""
    out: Annotated[FilePath | None, path("FOLDER"), Flag(default="fairhear-study")] = None
    """Write the results and the report here."""
    seed: Annotated[int | Sequence[int] | None, Kind("N", _seeds, int, repeatable=True)] = None
    """Run these seeds, and not the file's."""
    arm: Annotated[str | Sequence[str] | None, names("NAME")] = None
    """Run only these arms and the baseline."""
    baseline: Annotated[str | None, Kind("NAME")] = None
    """Compare with this arm, and not the first."""
    tune: bool = False
    """Test on the validation speakers, to choose settings."""
    models: Annotated[FilePath | None, path("FOLDER")] = None
    """Keep finished models here, for studies to share. Otherwise with the results."""
