"""`fairhear.score`."""

import os
import re
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.commands.score.options import ScoreOptions
from fairhear.commands.score.result import ScoreWithTerms
from fairhear.corpus.formats.text_file import suffix_of
from fairhear.corpus.load import Corpus, load_corpus
from fairhear.errors import InputError, counted
from fairhear.ledger import Ledger
from fairhear.options import command
from fairhear.runtime.files import atomic_path
from fairhear.runtime.results_folder import RESULT, ResultsFolder, as_json
from fairhear.scoring.normalize import Normalizer, get_normalizer
from fairhear.scoring.result import Score
from fairhear.scoring.score import score_table
from fairhear.scoring.terms.keywords import keyword_files, read_keywords
from fairhear.scoring.turns import TurnCutter
from fairhear.table import ENTITIES

_COUNTS_FILE = "utterances.parquet"
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
_FILE_NAME = re.compile(
    r"\S+(\.(csv|tsv|xlsx|jsonl?|parquet|txt|trn|ctm|nlp|srt|vtt|hyp|gz)|/text)"
)


class BareTextError(InputError, TypeError):
    """A transcript was given where a path or a list of transcripts belongs."""


@command(ScoreOptions)
def score(options: ScoreOptions) -> ScoreWithTerms:
    """The result's `table` has the counts of each utterance."""
    normalizer = get_normalizer(options.normalize, options.language, fillers=options.fillers)
    keywords = read_keywords(options.keywords, options)
    loaded = _load(options, TurnCutter(normalizer, options.costs, options.unit))
    loaded = replace(loaded, files=(*loaded.files, *keyword_files(options.keywords)))
    write = None if options.out is None else _writer(Path(options.out).expanduser(), loaded)
    scored = score_table(
        loaded.table,
        normalize=normalizer,
        costs=options.costs,
        unit=options.unit,
        alignments=options.alignments,
        confusions=options.confusions,
    )
    result = ScoreWithTerms(**{each.name: getattr(scored, each.name) for each in fields(scored)})
    if keywords or ENTITIES in loaded.table.columns:
        result = _with_terms(result, loaded.table, keywords, normalizer)
    result = replace(
        result, ledger=loaded.ledger + result.ledger, notes=loaded.notes + result.notes
    )
    if write:
        write(result)
    return result


def _with_terms(
    result: ScoreWithTerms, corpus: pl.DataFrame, keywords: list[str], normalizer: Normalizer
) -> ScoreWithTerms:
    from fairhear.cohorts.terms.errors import count_term_errors  # SciPy is slow to import

    by_word: Score = result
    if result.settings.unit == "character":
        by_word = score_table(corpus, normalize=normalizer)
    corpus = corpus.join(result.table, on="id", how="semi", maintain_order="left")
    if "speaker" not in corpus.columns:
        corpus = corpus.with_columns(speaker="id")
    (terms,) = count_term_errors([by_word], corpus, keywords, normalizer)
    table, notes = result.table.with_columns(terms.columns), (*result.notes, *terms.notes)
    return replace(result, terms=terms.overall(), table=table, notes=notes)


def _load(options: ScoreOptions, cut: TurnCutter) -> Corpus:
    corpus: Any = options.corpus
    hyp: Any = options.hyp
    table = _pair_lists(corpus, hyp)
    is_plain = not (options.where or options.column or options.speakers is not None)
    if table is not None and is_plain and options.missing == "error":
        # Two lists have no ids to check and no speakers to warn about.
        numbered = table.lazy().with_row_index("id", 1).cast({"id": pl.String})
        return Corpus(numbered.collect(), Ledger(), table.clear(), (), has_speakers=False, files=())
    if table is not None:
        corpus, hyp = table, None
    return load_corpus(corpus, options, hyp=hyp, missing=options.missing, cut=cut)


def _pair_lists(corpus: Any, hyp: Any) -> pl.DataFrame | None:
    """A table, if the arguments are transcripts rather than corpora."""
    if isinstance(corpus, list) or hasattr(corpus, "column_name"):
        # The columns of a Hugging Face data set.
        corpus, hyp = (list(s) if hasattr(s, "column_name") else s for s in (corpus, hyp))
    references, hypotheses = _as_strings(corpus), _as_strings(hyp)
    # Beside a corpus, `hyp` may name a column or a system.
    is_listed = references is not None and not _are_paths(references)
    for side in (corpus, hyp) if is_listed else (corpus,):
        if isinstance(side, str) and not _exists(side):
            raise BareTextError(
                f"{side[:200]}: there is no such file or folder. To score transcripts "
                "themselves, give two lists: score([reference], hyp=[hypothesis])."
            )
    if hypotheses is None or _are_paths(hypotheses, references):
        return None
    if references is None:
        raise InputError(
            "hyp is a list of transcripts, or of files that do not exist. A corpus is joined by "
            "id, never by position: give hyp as a file, a table or a dictionary from id to text."
        )
    if len(references) != len(hypotheses):
        raise InputError(
            f"There are {counted(len(references), 'reference')} but {len(hypotheses):,} in "
            "hyp. Lists pair by position; to join by id, give tables or dictionaries."
        )
    return pl.DataFrame({"text": references, "hypothesis": hypotheses})


def _as_strings(value: Any) -> pl.Series | None:
    """The contents of a list, array or series, unless it holds paths or tables."""
    if getattr(value, "ndim", None) == 1 and hasattr(value, "isna"):  # pandas, with NaN for None
        value = value.astype(object).where(~value.isna(), None).tolist()
    elif getattr(value, "ndim", None) == 1:
        value = value.tolist()
    if isinstance(value, list | tuple) and not all(isinstance(x, str | None) for x in value[:1]):
        return None
    if not isinstance(value, list | tuple | pl.Series):
        return None
    try:
        return pl.Series(value, dtype=pl.String)
    except TypeError:
        if any(isinstance(item, os.PathLike) for item in value):
            return None
        raise InputError("Each transcript must be a string, or None if there is none.") from None


def _are_paths(*lists: pl.Series | None) -> bool:
    """A misspelt file name must not be scored as a transcript, nor `yes` read as a folder."""
    sides = [texts.head(100).fill_null("").to_list() for texts in lists if texts is not None]
    if not all(sides):
        return False

    def surely_path(name: str) -> bool:
        return bool(_FILE_NAME.fullmatch(name)) or (os.sep in name[1:] and _exists(name))

    every_one_exists = all(_exists(name) for side in sides for name in side)
    return every_one_exists or any(all(map(surely_path, side)) for side in sides)


def _exists(name: str) -> bool:
    # Unlike pathlib, this is False for an empty name and for one that is too long.
    return os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111


def _writer(out: Path, corpus: Corpus) -> Callable[[Score], None]:
    """Refuses a bad `out` now, before the scoring."""
    from fairhear.corpus.formats.writer import write_corpus
    from fairhear.corpus.save import check_replaceable

    def counts(result: Score, file: Path) -> None:
        write_corpus(result.table.with_columns(result.character_counts), file, suffix_of(file)[1:])

    def one_file(result: Score) -> None:
        with atomic_path(out) as fresh:
            if out.suffix == ".json":
                fresh.write_text(as_json(result.to_dict()), encoding="utf-8")
            else:
                counts(result, fresh)

    if suffix_of(out) in _TABLE_SUFFIXES or out.suffix == ".json":
        check_replaceable(out, corpus.files, corpus.table)
        return one_file
    if not out.is_dir() and (out.exists() or out.suffix[1:].isalpha()):
        raise InputError(
            f"{out} is a file of no known format. For --out, name a folder, or a file that "
            f"ends in .json, {', '.join(_TABLE_SUFFIXES)}."
        )
    folder = ResultsFolder.claim(out, "score", (RESULT, _COUNTS_FILE), corpus.files)
    return lambda result: folder.write(
        {RESULT: as_json(result.to_dict()), _COUNTS_FILE: partial(counts, result)}
    )
