"""Which of a user's columns plays which role."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from fairhear.corpus.part import Part
from fairhear.errors import InputError
from fairhear.table import ROLES

REFERENCE_NAMES = "ref reference ref_text reference_text ref_raw ground_truth groundtruth truth"
_USUAL_NAMES = {
    "id": "utt_id uttid utt utterance_id segment_id audio_id clip_id sample_id file_id key",
    "speaker": "speaker_id speakerid spk spk_id spkid spkr client_id",
    "audio": "path audio_path audio_filepath audio_file audio_filename file file_name filename "
    "file_path filepath wav wav_path wav_file wav_filename",
    "duration": "dur duration_s duration_sec duration_secs duration_seconds",
    "channel": "channel_selector",
    "text": f"sentence transcript transcription wrd {REFERENCE_NAMES}",
    "hypothesis": "hyp hyp_text hyp_raw hypothesis_text pred pred_text prediction predicted "
    "predicted_text asr_text asr_output",
    "confidence": "conf",
    "embedding": "speaker_embedding xvector",
}
# These are the speaker only where no column has one of the names above.
_PEOPLE = "participant user talker caller reader person narrator interviewee respondent"
_ALSO_SPEAKERS = {
    *(f"{who}{end}" for who in _PEOPLE.split() for end in ("", "_id", "id", "_code", "_name")),
    *(f"{who}_{end}" for who in ("speaker", "spk") for end in ("label", "name", "code", "tag")),
    *("speaker_no", "speaker_num", "speaker_number", "speaker_idx", "speaker_index", "subject_id"),
}
# A path or a speaker can serve as the id too; no other column has two roles.
_SHARED_ROLES = (("id", "audio"), ("audio", "id"), ("id", "speaker"), ("speaker", "id"))
# Says that every row is another person. It fits any corpus, with or without a column named id.
SPEAKER_IS_ID = ("speaker", "id")
_ROLE_OF = {name: role for role in ROLES for name in (role, *_USUAL_NAMES.get(role, "").split())}


def folded(name: str) -> str:
    """`utt_id` for `Utt ID`, `utt-id` and `uttId`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())
    return re.sub(r"[\W_]+", "_", words.casefold()).rstrip("_")


def plain_name(name: str) -> str:
    """Polars would take `*` and `^...$` for patterns."""
    return re.sub(r"^(\*|\^.*\$)$", r"[\1]", name)


def usual_role(name: str) -> str | None:
    return _ROLE_OF.get(folded(name))


def column_named(table: pl.DataFrame, name: str) -> str | None:
    """The column that a user means by a name, whatever its case: `AGE` for `age`."""
    if name in table.columns:
        return name
    for wanted in (folded(name), f"source_{folded(name)}"):
        alike = [column for column in table.columns if folded(column) == wanted]
        if len(alike) == 1:
            return alike[0]
    return None


@dataclass
class ColumnChoices:
    """The `--column ROLE=NAME` options. One set serves every file, so a role may have several."""

    pairs: tuple[tuple[str, str], ...] = ()
    _used: set[tuple[str, str]] = field(default_factory=set)
    _seen: dict[str, None] = field(default_factory=dict)

    @classmethod
    def parse(
        cls, column: Sequence[str] | Mapping[str, str] | None, also: Sequence[str] = ()
    ) -> "ColumnChoices":
        """`also` names roles that only this command has."""
        if isinstance(column, Mapping):
            column = [f"{role}={name or ''}" for role, name in column.items()]
        pairs, roles = [], [*ROLES, "zip", "recording", *also]
        for choice in [column] if isinstance(column, str) else column or ():
            role, equals, name = choice.partition("=")
            if not equals or folded(role) not in roles:
                raise InputError(
                    f"--column {choice}: write ROLE=NAME, where ROLE is one of {', '.join(roles)}."
                )
            pairs.append((folded(role), name.strip()))
        return cls(tuple(pairs))

    def roles_among(self, names: Iterable[str]) -> set[str]:
        """The roles that these names could play, which tells a header from other rows."""
        known = _ROLE_OF | {folded(name): role for role, name in self.pairs if name}
        return {known[key] for key in map(folded, names) if key in known}

    @property
    def speaker_is_id(self) -> bool:
        return SPEAKER_IS_ID in self.pairs

    def names(self, role: str) -> bool:
        """Whether the user named a column for the role."""
        return any(name for each, name in self.pairs if each == role)

    def chosen(self, role: str, columns: Sequence[str]) -> str | None:
        """The column that the user named for the role, or "" if they turned the role off."""
        return next(self._choices(role, columns), None)

    def all_chosen(self, role: str, columns: Sequence[str]) -> list[str]:
        """Every one of these columns that the user named for the role."""
        return list(filter(None, self._choices(role, columns)))

    def _choices(self, role: str, columns: Sequence[str]) -> Iterator[str]:
        self._seen.update(dict.fromkeys(columns))
        for pair in self.pairs:
            if pair[0] != role:
                continue
            alike = [name for name in columns if folded(name) == folded(pair[1])]
            found = [pair[1]] if pair[1] in columns or not pair[1] else alike
            if len(found) == 1:
                self._used.add(pair)
                yield found[0]

    def find(self, role: str, part: Part) -> str | None:
        """The column for a role: the user's choice, or else the only one with a usual name."""
        columns = part.table.columns
        if (chosen := self.chosen(role, columns)) is not None:
            return chosen or None
        if part.fixed_names:
            return role if role in columns else None
        taken = {
            self.chosen(other, columns)
            for other, _ in self.pairs
            if (other, role) not in _SHARED_ROLES
        }
        found = [name for name in columns if usual_role(name) == role]
        if role == "speaker" and not found:
            found = [name for name in columns if folded(name) in _ALSO_SPEAKERS]
        found = [name for name in found if name not in taken]
        if len(found) > 1:
            raise InputError(
                f"{part.name}: the columns {' and '.join(map(repr, found))} could each be the "
                f"{role}. Choose one, as in --column {role}={found[0]}."
            )
        return found[0] if found else None

    def check_all_used(self) -> None:
        for role, name in self.pairs:
            if name and (role, name) not in (*self._used, SPEAKER_IS_ID):
                raise InputError(
                    f"--column {role}={name}: there is no such column to use. "
                    f"The columns are: {', '.join(self._seen)}."
                )


def with_roles(table: pl.DataFrame, sources: Mapping[str, str | None]) -> pl.DataFrame:
    """Give each role's column the role's name. One that had that name becomes `source_<name>`."""
    found = {role: name for role, name in sources.items() if name is not None}
    columns = [table[name].alias(role) for role, name in found.items()]
    for name in table.columns:
        if name not in found.values():
            displaced = name in found or (name in sources and name in ROLES)
            columns.append(table[name].alias(unused_name(name, table) if displaced else name))
    return pl.DataFrame(columns)


def unused_name(name: str, table: pl.DataFrame, prefix: str = "source") -> str:
    while name in table.columns:
        name = f"{prefix}_{name}"
    return name
