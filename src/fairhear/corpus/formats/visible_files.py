"""The files under a folder, in order, without the hidden ones."""

import os
from pathlib import Path


def visible_files(root: Path) -> list[Path]:
    found = []
    visited = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in visited else sorted(n for n in folders if n[0] != ".")
        if real not in visited:
            found += [Path(folder, name) for name in sorted(names) if name[0] != "."]
        visited.add(real)
    return found
