"""Text files, compressed or not, as UTF-8 bytes."""

import gzip
import io
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from fairhear.corpus.formats.code_pages import WESTERN, usual_encodings
from fairhear.errors import InputError
from fairhear.notes import Note
from fairhear.runtime import limits

# No word has six accented letters in a row. Another script, read as Windows-1252, does.
_NOT_WESTERN = re.compile(rb"[\xa1-\xff]{6}")
_WHISPER_CPP = re.compile(rb'\{\s*"systeminfo":')
_SURELY_FITS = 2**28
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class TextFile:
    path: Path
    data: bytes
    """Valid UTF-8."""
    notes: tuple[Note, ...] = ()

    def head(self, lines: int = 50) -> list[str]:
        stream = io.BytesIO(self.data)
        found = (stream.readline(2**20) for _ in range(lines))
        return [line.decode(errors="replace").rstrip("\r\n") for line in found if line]

    def lines(self) -> pl.DataFrame:
        """`number` and trimmed `line` of each line that is not blank."""
        lines = pl.read_lines(
            self.data or b"\n", name="line", row_index_name="number", row_index_offset=1
        )
        limits.check_shape(self.path, lines.height, 1)
        return lines.with_columns(pl.col("line").str.strip_chars()).filter(pl.col("line") != "")

    def reject(self, bad_lines: pl.DataFrame, expected: str) -> None:
        """Stop at the first of these lines, if there is one."""
        if bad_lines.height:
            number, line = bad_lines.select("number", "line").row(0)
            raise InputError(f"{self.path}, line {number}: expected {expected}: {line[:80]!r}")


def read_text(path: Path, encoding: str | None) -> TextFile:
    """`encoding` is a name, or several between commas, of which the one that fits is used."""
    data = _read_bytes(path)
    if _WHISPER_CPP.match(data):
        # It writes UTF-8, but may cut a token in the middle of a letter.
        return TextFile(path, data.decode(errors="ignore").encode())
    encoding = encoding or usual_encodings("en")
    notes: tuple[Note, ...] = ()
    if is_found := "," in encoding:
        encoding = _encoding_among(encoding, data, path)
        if not encoding.startswith("utf"):
            page = encoding.replace("cp", "Windows-")
            text = f"A file was read as {page}. If its letters look wrong, use --encoding."
            notes = (Note("read-in-code-page", text),)
    try:
        if not (is_found and encoding == "utf_8"):
            data = data.decode(encoding).encode()
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown. Use a name such as cp1251.") from None
    except UnicodeError:
        raise _undecodable(path, encoding) from None
    # Files joined with `cat` keep the mark of each one.
    data = data.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return TextFile(path, data, notes)


def _encoding_among(names: str, data: bytes, path: Path) -> str:
    # Asked how likely the text looks, the library takes short UTF-8 for a code page. A sample of
    # one character leaves it only to find what decodes, and it tries Unicode first.
    match = from_bytes(
        data,
        cp_isolation=[name.strip() for name in names.split(",")],
        steps=1,
        chunk_size=1,
        threshold=inf,
        preemptive_behaviour=False,
    ).best()
    if match is None or not _is_text(data, match.encoding):
        raise _undecodable(path, " or ".join(names.split(",")))
    return match.encoding


def _is_text(data: bytes, encoding: str) -> bool:
    """Almost any bytes decode in a code page, and UTF-16 without its mark decodes as UTF-8."""
    if encoding.startswith("utf"):
        return b"\0" not in data[:2]
    return b"\0" not in data and not (encoding == WESTERN and _NOT_WESTERN.search(data))


def _undecodable(path: Path, encoding: str) -> InputError:
    return InputError(f"{path} is not text in {encoding}. Name its encoding with --encoding.")


def _read_bytes(path: Path) -> bytes:
    limits.check_bytes(path, path.stat().st_size, limits.TEXT_BYTES)
    data = path.read_bytes()
    if not data.startswith(_GZIP_MAGIC):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as packed:
            # Beyond a size that any machine can hold, measure first: seeking keeps nothing.
            start = packed.read(_SURELY_FITS)
            size = packed.seek(limits.TEXT_BYTES + 1)
        limits.check_bytes(path, size, limits.TEXT_BYTES)
        return start if size == len(start) else gzip.decompress(data)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{path} is a damaged or cut-off gzip file. Copy it again.") from None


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
