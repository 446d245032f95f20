"""Fetches files, and whole repositories, at a fixed revision."""

import gzip
import tarfile
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

RAW, ARCHIVES = "https://raw.githubusercontent.com", "https://codeload.github.com"
TIMEOUT_SECONDS = 120


def fetch(url: str) -> bytes:
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            return response.read()
    except (OSError, HTTPException) as error:
        # A query may hold a key.
        raise OSError(f"{url.partition('?')[0]} could not be downloaded: {error}") from None


def save(content: bytes, path: Path) -> None:
    """Compressed if the name says so, unless it is already."""
    if path.suffix == ".gz" and not content.startswith(b"\x1f\x8b"):
        content = gzip.compress(content, mtime=0)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str

    def read(self, path: str) -> bytes:
        return fetch(f"{RAW}/{self.name}/{self.revision}/{path}")

    def unpack(self, folder: Path) -> Path:
        """Returns the repository's root, which is inside `folder`."""
        save(fetch(f"{ARCHIVES}/{self.name}/tar.gz/{self.revision}"), folder / "archive")
        with tarfile.open(folder / "archive") as archive:
            archive.extractall(folder / "unpacked", filter="data")
        (root,) = (folder / "unpacked").iterdir()
        return root
