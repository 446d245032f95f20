"""Text files, compressed or not, as UTF-8 bytes."""

import gzip
import io
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from fairhear.corpus import limits
from fairhear.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class TextFile:
    path: Path
    data: bytes
    notes: tuple[str, ...] = ()

    def head(self, lines: int = 50) -> list[str]:
        stream = io.BytesIO(self.data)
        found = (stream.readline(2**20) for _ in range(lines))
        return [line.decode(errors="replace").rstrip("\r\n") for line in found if line]

    def lines(self) -> pl.DataFrame:
        """`number` and trimmed `line` of each line that is not blank."""
        try:
            lines = pl.read_lines(
                self.data or b"\n", name="line", row_index_name="number", row_index_offset=1
            )
        except pl.exceptions.ComputeError:
            raise undecodable(self.path) from None
        limits.check_shape(self.path, lines.height, 1)
        return lines.with_columns(pl.col("line").str.strip_chars()).filter(pl.col("line") != "")

    def reject(self, bad_lines: pl.DataFrame, expected: str) -> None:
        """Stop at the first of these lines, if there is one."""
        if bad_lines.height:
            number, line = bad_lines.select("number", "line").row(0)
            raise InputError(f"{self.path}, line {number}: expected {expected}: {line[:80]!r}")


def usual_encodings(language: str) -> str | None:
    return None


def read_text(path: Path, encoding: str | None) -> TextFile:
    data = _read_bytes(path)
    notes: tuple[str, ...] = ()
    if encoding is None:
        encoding = _encoding_of(data, path)
        if encoding == "cp1252":
            notes = ("A file was read as Windows-1252. If its letters look wrong, use --encoding.",)
    try:
        if encoding != "utf_8":
            data = data.decode(encoding).encode()
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown. Use a name such as cp1251.") from None
    except UnicodeError:
        raise undecodable(path, encoding) from None
    # Files joined with `cat` keep the mark of each one.
    data = data.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return TextFile(path, data, notes)


def _encoding_of(data: bytes, path: Path) -> str:
    # The library goes by how likely the text looks, and takes short mixed UTF-8 for Windows-1252.
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode():
            return "utf_8"
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise undecodable(path)
    return match.encoding


def undecodable(path: Path, encoding: str = "UTF-8, UTF-16 or Windows-1252") -> InputError:
    return InputError(f"{path} is not text in {encoding}. Name its encoding with --encoding.")


def _read_bytes(path: Path) -> bytes:
    limits.check_bytes(path, path.stat().st_size, limits.TEXT_BYTES)
    data = path.read_bytes()
    if not data.startswith(_GZIP_MAGIC):
        return data
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as packed:
            while block := packed.read(2**24):
                unpacked.write(block)
                limits.check_bytes(path, unpacked.tell(), limits.TEXT_BYTES)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{path} is a damaged or cut-off gzip file. Copy it again.") from None
    return unpacked.getvalue()


def suffix_of(path: Path) -> str:
    """The extension that tells the format: `.csv` for `A.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def open_output(path: Path) -> Iterator[io.BufferedWriter | io.BytesIO]:
    """A file to write, compressed if its name says so."""
    if not is_compressed(path):
        with path.open("wb") as plain:
            yield plain
        return
    # Polars writes straight to the descriptor of anything that has one, past the compressor.
    buffer = io.BytesIO()
    yield buffer
    path.write_bytes(gzip.compress(buffer.getbuffer(), compresslevel=6, mtime=0))
