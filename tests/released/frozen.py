"""Opens what `freeze.py` recorded."""

import json
import shutil
from pathlib import Path

FOLDER = Path(__file__).resolve().with_name("0.1.0")


def read(name):
    return json.loads((FOLDER / name).read_bytes())


def work_in(archive, folder, monkeypatch):
    shutil.unpack_archive(FOLDER / archive, folder)
    monkeypatch.chdir(folder)
