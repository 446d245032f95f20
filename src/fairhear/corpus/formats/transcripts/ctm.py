"""ctm files: a timed word on each line, dealt out to the reference's segments as sclite does."""

from collections.abc import Iterator

import polars as pl

from fairhear.corpus.columns.standardise import time_columns
from fairhear.corpus.formats.manifests.kaldi import RECORDING as KALDI_RECORDING
from fairhear.corpus.formats.text_file import TextFile
from fairhear.corpus.formats.transcripts.resegment import utterance_of_words
from fairhear.corpus.formats.transcripts.sclite import every_line_matches, fields, without_tags
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted
from fairhear.notes import Note
from fairhear.table import column_or_null, has_values, marked_to_ignore

_LINE = (
    r"^(?P<file>\S+)\s+(?P<side>\S+)\s+(?P<start>\S+)\s+(?P<length>\S+)\s+(?P<word>\S+)"
    r"(?:\s+(?P<confidence>\S+).*)?$"
)
_MARKS = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}
_COLUMNS = ["file", "side", "start", "middle", "word", "confidence"]
_TRACK = ["file_key", "side"]


def looks_like(file: TextFile) -> bool:
    return every_line_matches(file, r"\S+\s+\S+\s+\d+\.\d+\s+\d+\.\d+\s+\S+(\s+\S+)?$")


def is_timed_words(part: Part) -> bool:
    return part.fixed_names and part.table.columns == _COLUMNS


def as_rows(part: Part) -> Part:
    """A ctm file as the corpus itself: a row for each recording and channel."""
    if not is_timed_words(part):
        return part
    part = words_by_utterance(part, pl.DataFrame())
    table = part.table.rename({"hypothesis": "text"})
    return part.with_table(table.with_columns(alternatives=True))


def read(file: TextFile) -> Part:
    lines = fields(file, _LINE)
    mark = pl.col("word").str.to_uppercase().replace_strict(_MARKS, default=None)
    lines = lines.with_columns(
        pl.col("start", "length").cast(pl.Float64, strict=False),
        mark=mark,
        stated=pl.col("confidence").replace("NA", None).is_not_null(),
        confidence=pl.col("confidence").cast(pl.Float64, strict=False),
    )
    timed = (pl.col("start").is_finite() & (pl.col("length") >= 0)).fill_null(False)
    bad = (~timed & pl.col("mark").is_null()) | (pl.col("stated") & pl.col("confidence").is_null())
    file.reject(lines.filter(bad), "file, channel, start, duration, one word, and any confidence")

    opened, closed = ((pl.col("mark") == brace).fill_null(False).cum_sum() for brace in "{}")
    depth = opened.cast(pl.Int64) - closed.cast(pl.Int64)
    unclosed = (pl.row_index() == pl.len() - 1) & (depth != 0)
    file.reject(
        lines.filter(~depth.is_between(0, 1) | unclosed), "<ALT_BEGIN> and <ALT_END> in pairs"
    )
    # A set of alternatives moves as one word.
    inside = (depth == 1) | (pl.col("mark") == "}").fill_null(False)
    lines = lines.with_columns(
        choice=pl.when(inside).then(opened),
        middle=pl.col("start") + pl.col("length") / 2,
        word=pl.coalesce("mark", without_tags(pl.col("word"))),
    )
    lines = lines.with_columns(
        pl.when(pl.col("choice").is_null()).then(name).otherwise(whole.over("choice")).alias(name)
        for name, whole in (("start", pl.col("start").min()), ("middle", pl.col("middle").max()))
    ).drop_nulls("start")
    part = Part(lines[_COLUMNS], str(file.path), fixed_names=True)
    if choices := lines["choice"].drop_nulls().n_unique():
        offer = f"The hypotheses offer {counted(choices, 'set')} of alternatives."
        rule = "sclite's rule applies: the one that fits best is scored."
        return part.with_note("hypothesis-alternatives", f"{offer} {rule}")
    return part


def words_by_utterance(part: Part, corpus: pl.DataFrame) -> Part:
    """A ctm file's words as `id` and `hypothesis`. Any other part passes unchanged."""
    if not is_timed_words(part):
        return part
    marked_up = has_values(corpus, "alternatives") and corpus["alternatives"].all()
    if corpus.height and not marked_up and (part.table["word"] == "{").any():
        raise InputError(
            f"{part.name} has <ALT_BEGIN> alternatives, which need a trn or stm reference. "
            "Keep one word from each set."
        )
    words = part.table.with_columns(
        pl.col("side").str.to_lowercase(), file_key=pl.col("file").str.to_lowercase()
    ).sort("start", maintain_order=True)
    # Where no segment claims a word, its file is the utterance, as in Kaldi's own ctm output.
    one_side = pl.col("side").n_unique().over("file") == 1
    own_id = pl.when(one_side).then("file").otherwise(pl.format("{}-{}", "file", "side"))
    words = words.with_columns(id=own_id)
    silent = pl.DataFrame(schema={"id": pl.String})
    notes = []
    if (
        has_values(corpus, KALDI_RECORDING)
        and words["file"].is_in(corpus[KALDI_RECORDING].implode()).all()
        and not words["file"].is_in(corpus["recording_id"].implode()).all()
    ):
        # It names each side as Kaldi does, and not as reco2file_and_channel does.
        corpus = corpus.with_columns(recording_id=KALDI_RECORDING).drop("recording_side")
    if _is_by_recording(words, corpus):
        segments = _segments(corpus, words, part.name)
        untimed = segments.filter("untimed")
        by_time = _deal_out(
            words.join(untimed, on=_TRACK, how="anti", maintain_order="left"), segments
        )
        words = pl.concat([by_time.select(words.columns), *_fit(words, untimed, part.name)])
        if untimed.height:
            text = (
                f"No times are given for {counted(untimed.height, 'utterance')}. They were taken "
                "to be in the order spoken, and each got the words that fit it best."
            )
            notes.append(Note("words-fitted-to-utterances", text))
        silent = segments.join(words, on="id", how="anti").select("id")
        if (segments["overlaps"] & ~segments["untimed"]).any():
            text = (
                "Some reference segments overlap in time. As in sclite, the words there go to "
                "the earlier one, which can count correct words as errors."
            )
            notes.append(Note("overlapping-segments", text))
    table = words.group_by("id", maintain_order=True).agg(
        hypothesis=pl.col("word").str.join(" "), confidence=pl.col("confidence").mean()
    )
    table = pl.concat([table, silent.with_columns(hypothesis=pl.lit(""))], how="diagonal")
    if not has_values(table, "confidence"):
        table = table.drop("confidence")
    return part.with_table(table, *notes)


def _is_by_recording(words: pl.DataFrame, corpus: pl.DataFrame) -> bool:
    if not has_values(corpus, "recording_id"):
        return False
    files = words["file_key"].unique()
    recordings, utterances = (
        files.is_in(corpus[name].str.to_lowercase().implode()).sum()
        for name in ("recording_id", "id")
    )
    return bool(recordings and recordings >= utterances)


def _segments(corpus: pl.DataFrame, words: pl.DataFrame, source: str) -> pl.DataFrame:
    """The segments of each file and channel that has words, in order of time."""
    start = column_or_null(corpus, "offset", pl.Float64)
    duration = column_or_null(corpus, "duration", pl.Float64)
    end = start.fill_null(0) + duration
    # Without audio, a table's start and end are metadata, but they still place its rows.
    first, last = (
        name if name and corpus[name].dtype.is_numeric() else None for name in time_columns(corpus)
    )
    if first and not has_values(corpus, "offset"):
        start = pl.col(first).cast(pl.Float64)
        end = pl.col(last).cast(pl.Float64) if last else start + duration
    segments = corpus.select(
        "id",
        column_or_null(corpus, "text", pl.String),
        row=pl.row_index(),
        untimed=start.is_null(),
        file_key=pl.col("recording_id").str.to_lowercase(),
        side=column_or_null(corpus, "recording_side", pl.String).str.to_lowercase(),
        channel=column_or_null(corpus, "channel", pl.Int64),
        start=start.fill_null(0),
        end=end.round(9),
    )
    tracks = words.select(_TRACK).unique()
    unnamed = segments.filter(pl.col("side").is_null()).drop("side").join(tracks, on="file_key")
    unclear = unnamed.filter(
        pl.col("id").is_duplicated() | (pl.col("channel").n_unique().over("file_key") > 1)
    )
    if unclear.height:
        raise InputError(
            f"The recording {unclear['file_key'][0]} has several channels, and the corpus does "
            f"not name them as {source} does. Use an stm reference, or hypotheses by utterance id."
        )
    named = segments.join(tracks, on=_TRACK, how="semi", maintain_order="left")
    segments = pl.concat([named, unnamed], how="diagonal").sort("start", maintain_order=True)
    following = pl.col("start").shift(-1).over(_TRACK)
    segments = segments.with_columns(
        # One row without a start is at the start, as NeMo writes it.
        untimed=pl.col("untimed").sum().over(_TRACK) > 1,
        end=pl.coalesce("end", following, float("inf")),
    )
    reach = pl.col("end").cum_max()
    return segments.with_columns(
        earlier_reach=reach.shift().over(_TRACK), last=pl.col("id").last().over(_TRACK)
    ).with_columns(overlaps=pl.col("start") < pl.col("earlier_reach"))


def _fit(words: pl.DataFrame, untimed: pl.DataFrame, source: str) -> Iterator[pl.DataFrame]:
    """The words of each track whose segments have no times, with the id that each fits."""
    tracks = words.partition_by(_TRACK, as_dict=True) if untimed.height else {}
    for track, segments in untimed.sort("row").partition_by(_TRACK, as_dict=True).items():
        texts, heard = segments["text"], tracks[track]
        if texts.has_nulls() or marked_to_ignore(texts).any() or (heard["word"] == "{").any():
            raise InputError(
                f"The utterances of the recording {track[0]} have no times, so the words in "
                f"{source} cannot be shared among them. Give each row an offset and a duration."
            )
        ends = 2 * heard["middle"] - heard["start"]
        numbers = utterance_of_words(texts, heard["word"], heard["start"] - ends.shift())
        yield heard.with_columns(id=segments["id"].gather(numbers))


def _deal_out(words: pl.DataFrame, segments: pl.DataFrame) -> pl.DataFrame:
    """A word goes to the first segment that ends after its middle, or else to the last."""
    takers = segments.filter((pl.col("end") > pl.col("earlier_reach")).fill_null(True))
    return (
        words.with_row_index("order")
        .with_columns(pl.col("middle").round(9).cum_max().over(_TRACK))
        .sort("middle")
        .join_asof(
            takers.select(*_TRACK, "end", taker="id").sort("end"),
            left_on="middle",
            right_on="end",
            by=_TRACK,
            strategy="forward",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .join(segments.select(*_TRACK, "last").unique(), on=_TRACK, how="left")
        .with_columns(id=pl.coalesce("taker", "last", "id"))
        .sort("order")
    )
