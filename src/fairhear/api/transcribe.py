"""`fairhear.transcribe`."""

from pathlib import Path
from typing import Unpack

from fairhear.api.convert import save_corpus
from fairhear.corpus.load import load_corpus
from fairhear.corpus.options import FilePath, ReadOptions, Source
from fairhear.corpus.write import check_replaceable, format_for
from fairhear.errors import InputError
from fairhear.models.listen import Model, transcribe_rows
from fairhear.models.source import find_recogniser
from fairhear.models.transcription import Transcription

_KEEP_CONFIDENCE = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet", "nemo")


def transcribe(
    corpus: Source,
    *,
    model: FilePath,
    out: FilePath | None = None,
    language: str = "en",
    device: str = "auto",
    **reading: Unpack[ReadOptions],
) -> Transcription:
    """The corpus with a `hypothesis` and a `confidence` in each row whose audio can be read."""
    loaded = load_corpus(corpus, missing=None, **reading)
    if out is not None:
        path = Path(out).expanduser()
        if format_for(loaded.table, path, None) not in _KEEP_CONFIDENCE:
            raise InputError(f"--out {out}: name a table, such as hypotheses.jsonl or .csv.")
        check_replaceable(path, loaded.files, loaded.table)
    recogniser = Model(find_recogniser(str(model)), language, device)
    table, ledger = transcribe_rows(loaded.table, recogniser)
    # A blank cell would read back as empty output, so unread rows are in the ledger instead.
    table = table.drop_nulls("hypothesis")
    if out is not None:
        save_corpus(table, out, inputs=loaded.files)
    return Transcription(table, ledger, recogniser, None if out is None else str(out))
