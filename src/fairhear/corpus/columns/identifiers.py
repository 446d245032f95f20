"""Telling a column of ids from a column of labels, so that no report lists people."""

import re

import polars as pl

from fairhear.corpus.columns.labels import UNKNOWN
from fairhear.corpus.columns.roles import folded
from fairhear.table import OTHER_IDS, column_or_null, has_speakers

NOBODY = (
    rf"(?i)^({'|'.join(UNKNOWN)}|none|nil|undefined|missing|anonymous|-1?|\?+"
    r"|[<\[]?unk[>\]]?|(speaker[_ ])?unknown([_ ]speaker)?)$"
)
# How diarisers and transcribers number the voices of one recording: 0, B, spk_1, SPEAKER_00.
NUMBERED_SPEAKER = r"(?i)^((speaker|spkr?|guest|channel|ch|s)[ _-]?)?(\d{1,2}|[a-z])$"
_PERSON = (
    "speaker|spk|spkr|talker|participant|subject|subj|user|caller|client|customer|patient|agent"
    "|person|reader|narrator|annotator|transcriber|interviewer|interviewee|respondent|student"
    "|author|contributor|worker|employee|informant|volunteer|actor|who"
)
_PERSON_ID = re.compile(
    rf"(^|_)({_PERSON})_?(id|no|nr|num|number|code|key|hash|name|label)$"
    r"|^((first|last|full|given|sur|nick)_?)?name$|(^|_)e_?mail$"
)
_OTHER_ID = re.compile(rf"(^|_)({_PERSON}|ids?|uid|uuid|guid|pid|uniq|hash)$")
_TRAIT = re.compile(
    r"(^|_)(age|gender|sex|accent|dialect|variant|language|lang|l1|locale|native|race|ethnicity"
    r"|nationality|country|region|state|city|zip|education|income|proficiency|severity|year|snr"
    r"|device|mic|microphone|channel|noise|environment|site|style|domain|sector|topic"
    r"|sample_rate|sampling_rate)s?($|_)"
)
_GROUPING = re.compile(r"(^|_)(group|cohort|class|category|type|condition|split|level)$")
_PERSONAL = {"id", "audio", "text", "hypothesis", *OTHER_IDS}
_FLAGS = ("true", "false", "yes", "no", "y", "n", "0", "1")
_ADDRESS_OR_HASH = r"^\S+@\S+\.\w+$|^[0-9a-f-]{7,}[a-f][0-9a-f-]*\d[0-9a-f-]*$"
_FEW, _SHARED = 7, 3
_ORGANISATIONS = re.compile(r"(^|_)(client|customer|subject)$")


def why_ids(table: pl.DataFrame, column: str, pairs: pl.DataFrame) -> str | None:
    """`pairs` has each `speaker` with each `value` of theirs: a number, or a label's key."""
    name, values = folded(column), pairs["value"].unique()
    text = values.cast(pl.String)
    if values.dtype.is_float() or text.is_in(_FLAGS).all():
        return None
    if _PERSON_ID.search(name) or _mostly(text.str.contains(_ADDRESS_OR_HASH)):
        return "looks like ids"
    if _TRAIT.search(name) or (_GROUPING.search(name) and len(values) <= _FEW):
        return None
    # A customer that many speakers share is a group of them.
    is_shared = has_speakers(table) and len(pairs) >= _SHARED * len(values)
    if _OTHER_ID.search(name) and not (is_shared and _ORGANISATIONS.search(name)):
        return "looks like ids"
    if has_speakers(table):
        return "looks like ids" if values.dtype.is_integer() and len(values) == len(pairs) else None
    # Without speakers to count, a person's rows look just like a cohort's.
    if len(values) > _FEW or _mostly(text.str.contains(r"\D\d|\d\d")) or _names_rows(table, column):
        return "may be ids of speakers, as none are given"
    return None


def names_people(column: str) -> bool:
    """Whether a column's name says that its values are people, or their sentences or files."""
    name = folded(column)
    is_person = re.search(rf"(^|_)({_PERSON})$", name) and not _ORGANISATIONS.search(name)
    return bool(name in _PERSONAL or is_person or _PERSON_ID.search(name))


def _names_rows(table: pl.DataFrame, column: str) -> bool:
    """Whether the values are part of their rows' ids or paths, as in `maria/take-1.wav`."""
    if table.schema[column] != pl.String:
        return False
    path = column_or_null(table, "audio", pl.String)
    names, value = (
        pl.format(" {} ", text.str.to_lowercase().str.replace_all(r"[\W_]+", " "))
        for text in (pl.concat_str("id", path, separator=" ", ignore_nulls=True), pl.col(column))
    )
    return _mostly(table.head(1000).select(names.str.contains(value, literal=True)).to_series())


def _mostly(answers: pl.Series) -> bool:
    return answers.sum() > 0.8 * answers.count()
