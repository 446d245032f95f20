"""Recognising a source's format and calling its reader."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from fairhear.corpus.columns.audio_paths import is_audio
from fairhear.corpus.columns.blanks import with_meaning
from fairhear.corpus.columns.recordings import recording_columns
from fairhear.corpus.columns.roles import ColumnChoices
from fairhear.corpus.formats.code_pages import usual_encodings
from fairhear.corpus.formats.manifests import audio_folder, kaldi, lhotse
from fairhear.corpus.formats.tables import (
    common_voice,
    delimited,
    excel,
    hugging_face,
    json_records,
    keyed_text,
    memory,
    parquet,
    review_list,
)
from fairhear.corpus.formats.text_file import TextFile, read_text, suffix_of
from fairhear.corpus.formats.transcripts import (
    ctm,
    icefall,
    nlp,
    sclite,
    seglst,
    subtitles,
    vendors,
    words,
)
from fairhear.corpus.formats.transcripts import folder as transcript_folder
from fairhear.corpus.options import Reading
from fairhear.corpus.part import Part
from fairhear.errors import InputError, first_few

_ARCHIVES = (".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z")
_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".trn", ".stm")


@dataclass
class Reader:
    choices: ColumnChoices
    encoding: str | None
    blank: str | None = None
    files: list[Path] = field(default_factory=list)
    """Every file and folder read so far."""

    @classmethod
    def of(cls, choices: ColumnChoices, reading: Reading) -> "Reader":
        return cls(choices, reading.encoding or usual_encodings(reading.language), reading.blank)

    def read_all(self, source: object, *, for_corpus: Part | None = None) -> list[Part]:
        if isinstance(source, str | bytes) or not isinstance(source, Sequence):
            return [self.read(source, for_corpus=for_corpus)]
        if not source:
            raise InputError("The list of files to read is empty.")
        paths = [Path(one).resolve() for one in source if isinstance(one, str | os.PathLike)]
        if twice := [path for path, times in Counter(paths).items() if times > 1]:
            raise InputError(f"{twice[0]} is given twice. Give each file once.")
        sources = lhotse.without_paired_recordings(source)
        parts = [self.read(one, for_corpus=for_corpus) for one in sources]
        if len(parts) > 1 and all(part.is_words for part in parts):
            return [words.together(parts, first_few([part.name for part in parts]))]
        return parts

    def read(self, source: object, *, for_corpus: Part | None = None) -> Part:
        """`for_corpus` says that the source has hypotheses for that corpus."""
        part = self._read(source, for_corpus)
        if part.table.is_empty():
            raise InputError(f"{part.name} has no rows.")
        return with_meaning(part, self.blank)

    def _read(self, source: object, corpus: Part | None) -> Part:
        if hugging_face.is_dataset(source):
            return hugging_face.read_dataset(source)
        if lhotse.is_cut_set(source):
            return lhotse.read_cut_set(source)
        if isinstance(source, Mapping):
            return memory.read_mapping(source)
        if not isinstance(source, str | os.PathLike):
            return memory.read_table(source)
        path = Path(source).expanduser()
        if not source or not os.path.exists(path):  # noqa: PTH110 (a sentence is "too long" there)
            raise InputError(f"{str(source)[:200]}: there is no such file or folder.")
        try:
            if path.is_dir():
                part = self._read_folder(path, for_hypotheses=corpus is not None)
            else:
                part = self._read_file(path, corpus)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error}") from None
        except MemoryError:
            raise InputError(
                f"{path} does not fit in memory. Split it, or save it as Parquet."
            ) from None
        self.files += [path, *part.files]
        return part

    def _read_folder(self, folder: Path, *, for_hypotheses: bool) -> Part:
        if kaldi.is_directory(folder):
            return kaldi.read(folder, self.encoding)
        if hugging_face.is_saved(folder):
            return hugging_face.read_saved(folder)
        if release := common_voice.table_in(folder):
            part = self._read_file(release)
            return part.with_note("table-of-release", f"Of the release, {release.name} was read.")
        if shar := lhotse.shar_shards(folder):
            return lhotse.read_shar(shar, self.encoding)
        found = audio_folder.metadata_files(folder) or lhotse.manifests_in(folder)
        if found and not self._is_transcript(found[0]):
            if len(found) > 1:
                raise _choose(folder, found)
            return self._read_file(found[0])
        if shards := parquet.shards_in(folder):
            return parquet.read(shards, folder)
        entries = sorted(folder.iterdir())
        # Reading the bare audio would quietly leave out the transcripts that lie beside it.
        inner = [path for path in entries if suffix_of(path) in _TABLES or kaldi.is_directory(path)]
        is_wanted = for_hypotheses or not any(map(is_audio, folder.rglob("*")))
        if is_wanted and (transcripts := transcript_folder.read(folder, self.encoding, inner)):
            return transcripts
        if for_hypotheses and {*map(suffix_of, inner)} == {".json"}:
            raise InputError(
                f"{folder} holds JSON files, but no finished transcript of {vendors.MAKERS}. "
                f"Write each one's words as plain text, or name one table: {first_few(inner)}."
            )
        if inner:
            raise _choose(folder, inner)
        return audio_folder.read_plain(folder, self.encoding)

    def _is_transcript(self, path: Path) -> bool:
        """`haircuts.json` may be no manifest of cuts."""
        is_json = suffix_of(path) == ".json"
        return is_json and bool(vendors.read(read_text(path, self.encoding), expected=False))

    def _read_file(self, path: Path, corpus: Part | None = None) -> Part:
        self.files.append(path)
        suffix = suffix_of(path)
        if is_audio(path):
            return audio_folder.read_plain(path, self.encoding)
        if suffix in _ARCHIVES:
            raise InputError(f"{path} is an archive. Unpack it, and name the corpus inside.")
        if path.name == "wav.scp":
            return kaldi.read(path.parent, self.encoding)
        if suffix in (".parquet", ".pq"):
            part = parquet.read([path], path)
        elif suffix == ".arrow":
            part = hugging_face.read_arrow([path], path)
        elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            part = excel.read(path, self.choices)
        else:
            file = read_text(path, self.encoding)
            if (
                corpus
                and _is_one_transcript(file, corpus)
                and (one := transcript_folder.read_file(file))
            ):
                return one
            # An SRT file without cues is a recording in which nothing was heard.
            if not re.search(rb"\S", file.data) and suffix not in subtitles.SUFFIXES:
                raise InputError(f"{path} is empty.")
            part = self._read_text(file, corpus)
            part = part.with_table(part.table, *file.notes)
        if not part.folders:
            part = replace(part, folders=(path.parent, path.absolute().parent.parent))
        part = common_voice.with_release_files(part, path, self.encoding)
        return review_list.without_guards(audio_folder.checked_inside(part, path))

    def _read_text(self, file: TextFile, corpus: Part | None) -> Part:
        suffix = suffix_of(file.path)
        if suffix in subtitles.SUFFIXES or subtitles.looks_like(file):
            return subtitles.read(file)
        if suffix == ".nlp" or (nlp.looks_like(file) and suffix not in _TABLES):
            return nlp.read(file)
        if icefall.looks_like(file):
            return icefall.read(file, corpus)
        if suffix not in (".json", ".jsonl", ".ndjson") and keyed_text.has_bars(file, self.choices):
            return keyed_text.read_barred(file)
        if suffix not in (*_TABLES, ".ctm", ".ndjson"):
            suffix = self._suffix_from_content(file)
        if suffix in (".json", ".jsonl", ".ndjson"):
            return self._read_json(file)
        if suffix in (".csv", ".tsv"):
            return delimited.read(file, self.choices)
        readers = {".trn": sclite.read_trn, ".stm": sclite.read_stm, ".ctm": ctm.read}
        return readers.get(suffix, keyed_text.read)(file)

    def _read_json(self, file: TextFile) -> Part:
        # Whoever names its column takes the file for a table.
        if seglst.looks_like(file) and all(name != "words" for _, name in self.choices.pairs):
            return seglst.read(file)
        if transcript := vendors.read(file, expected=False):
            return transcript
        if lhotse.is_manifest(file):
            return lhotse.read(file, self.encoding)
        return json_records.read(file, self.choices)

    def _suffix_from_content(self, file: TextFile) -> str:
        """For names that tell nothing: `hyp.txt`, `test.ref`, a pipe."""
        if file.path.name == "text" or file.path.name.startswith("spk2"):
            return ""
        if re.match(rb'\s*(\[\s*)?\{\s*"', file.data):
            return ".json"
        if delimited.has_header(file, self.choices):
            return ".csv"
        if file.path.name == "ctm" or ctm.looks_like(file):
            return ".ctm"
        if sclite.looks_like_trn(file):
            return ".trn"
        return ".stm" if sclite.looks_like_stm(file) else ""


def _is_one_transcript(file: TextFile, corpus: Part) -> bool:
    """Only the corpus can show that plain text is all one recording's, and has no ids."""
    if suffix_of(file.path) not in (".txt", ".json"):
        return False
    table = corpus.table
    names = [table[name].cast(pl.String) for name in ("id", *recording_columns(table))]
    name = words.name_of(file.path)
    if corpus.id_source != "file name" and not any((each == name).any() for each in names):
        return False
    first = file.data[:1000].decode(errors="replace").split()[:1]
    return not (table["id"].is_in(first).any() or first[:1] == ["id"])


def _choose(folder: Path, found: Sequence[Path]) -> InputError:
    return InputError(
        f"{folder} is not one corpus by itself. Name what to read in it: {first_few(found)}."
    )
