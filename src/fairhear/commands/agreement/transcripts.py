"""Reading several people's transcripts of each utterance: the paper's blind passes."""

from dataclasses import dataclass, replace

import polars as pl

from fairhear.commands.agreement.options import AgreementOptions
from fairhear.corpus.columns import blanks
from fairhear.corpus.columns.cells import as_name, typed
from fairhear.corpus.columns.roles import ColumnChoices, folded
from fairhear.corpus.columns.standardise import as_corpus, with_embedded_audio
from fairhear.corpus.conditions.where import keep_matching
from fairhear.corpus.formats.reader import Reader
from fairhear.corpus.joins.hypotheses import join_hypotheses
from fairhear.corpus.load import with_joins
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted, itemised
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.scoring.normalize import Normalizer, get_normalizer
from fairhear.scoring.turns import TurnCutter
from fairhear.table import RESERVED, has_values

NOT_TRANSCRIBED = "not transcribed"
REPEATED = "a transcriber's second transcript of an utterance"
_IS_EMPTY = pl.col("text").str.strip_chars() == ""
_PEOPLE = ("transcriber", "annotator", "worker", "rater", "labeler", "labeller", "transcriptionist")


@dataclass(frozen=True)
class Transcribed:
    transcripts: pl.DataFrame
    """`id`, `transcriber`, `text` and whether that is a `blank` cell, in the order of the file."""
    utterances: Part
    """A corpus with a row per id. Its `text`, if any, is a reference from elsewhere."""
    blanks: pl.DataFrame
    """The `id` of each utterance whose reference (`text`) or `hypothesis` is a blank cell."""
    excluded: pl.Series
    """Ids that `--where` removed."""
    varying: tuple[str, ...]
    """Columns that differ between the rows of an utterance, and so cannot describe it."""
    ledger: Ledger
    reader: Reader
    """Knows the files read so far, and reads more under the same options."""
    normalizer: Normalizer


def load_transcripts(options: AgreementOptions) -> Transcribed:
    normalizer = get_normalizer(options.normalize, options.language, fillers=options.fillers)
    reader = Reader.of(ColumnChoices.parse(options.column, also=["transcriber"]), options)
    part = with_embedded_audio(reader.read(options.table))
    rows, utterances = _split(part, reader.choices)
    varying = tuple(rows.drop("id", "transcriber", "text").columns)
    utterances = blanks.with_marks(utterances)
    if options.corpus is not None:
        corpus = as_corpus(reader.read(options.corpus), reader.choices)
        utterances = _join_corpus(utterances, blanks.with_marks(corpus))
    hypotheses = [] if options.hyp is None else [reader.read(options.hyp)]
    utterances, blank, spare = with_joins(
        utterances, hypotheses, reader, options, cut=TurnCutter(normalizer)
    )

    table = utterances.table
    if where := options.where:
        about = table.drop(*rows.drop("id").columns, strict=False)
        joined = rows.join(about, on="id", maintain_order="left")
        utterances = keep_matching(utterances.with_table(joined), where)
        rows = utterances.table
    kept = table["id"].is_in(rows["id"].implode())
    transcripts, unused = _one_each(rows["id", "transcriber", "text"], utterances.name)
    blank = blanks.among(blank, rows)
    return Transcribed(
        transcripts=transcripts.with_columns(blank=_IS_EMPTY & part.unclear_blanks),
        utterances=utterances.with_table(
            table.filter(kept), *blanks.blank_notes(blank, reader.blank)
        ),
        blanks=blank,
        excluded=table["id"].filter(~kept),
        varying=varying,
        ledger=unused + spare,
        reader=reader,
        normalizer=normalizer,
    )


def _split(part: Part, choices: ColumnChoices) -> tuple[pl.DataFrame, Part]:
    """What belongs to each transcript, and a corpus of what belongs to each utterance."""
    table = part.table
    keys = _key_columns(part, choices)
    text = choices.find("text", part)
    if text is None:
        raise _no_column(part, "text")
    person = _transcriber_column(part, choices)
    # Numbering keeps rows and utterances paired while the ids are made from paths and offsets.
    names = pl.DataFrame([as_name(table[key], part) for key in keys]).with_row_index("#")
    first_row = names.select(pl.col("#").first().over(keys)).to_series()
    number = first_row.rank("dense") - 1
    for name in filter(None, (keys[0], person)):
        if (blank := as_name(table[name], part).is_null()).any():
            raise InputError(
                f"{part.name}: data row {blank.arg_true()[0] + 1} has no {name}. "
                "Give it one, or delete the row."
            )

    others = table.drop(filter(None, (text, person)))
    clashes = {cells.name: at for cells in others if len(at := _clashes(cells, number))}
    for role in ("speaker", "audio", "hypothesis"):
        if (name := choices.find(role, part) or "") in clashes:
            ids = names[keys[0]].gather(clashes[name]).unique(maintain_order=True)
            raise InputError(
                f"{part.name}: the {name} differs between the rows of {itemised(ids, 'id')}. "
                "Give each utterance one, or an id of its own."
            )
    constant = others.drop(clashes).group_by(number.alias("#"), maintain_order=True)
    firsts = constant.agg(_first_filled(cells) for cells in others.drop(clashes)).drop("#")
    utterances = as_corpus(part.with_table(firsts), choices)

    own = {name: table[name] for name in clashes if name not in (*RESERVED, "transcriber")}
    own |= {"id": utterances.table["id"].gather(number), "text": table[text]}
    people = as_name(table[person], part) if person else (names["#"] + 1).cast(pl.String)
    rows = typed(part.with_table(pl.DataFrame(own))).with_columns(transcriber=people)
    if not part.blank and (silent := rows.filter(_IS_EMPTY).height):
        note = Note(
            "blank-transcripts",
            f"{counted(silent, 'blank transcript')} read as silence, and blanks agree with each "
            "other. If they are skipped tasks, add --blank missing.",
        )
        utterances = utterances.with_table(utterances.table, note)
    return rows, utterances


def _key_columns(part: Part, choices: ColumnChoices) -> list[str]:
    if name := choices.find("id", part):
        return [name]
    if not choices.find("audio", part):
        raise _no_column(part, "id")
    return [name for role in ("audio", "offset") if (name := choices.find(role, part))]


def _transcriber_column(part: Part, choices: ColumnChoices) -> str:
    """Empty if the user turned the role off: then each row is by someone else."""
    columns = part.table.columns
    if (chosen := choices.chosen("transcriber", columns)) is not None:
        return chosen
    found = [name for name in columns if folded(name).removesuffix("_id") in _PEOPLE]
    if len(found) != 1:
        raise _no_column(part, "transcriber")
    return found[0]


def _no_column(part: Part, role: str) -> InputError:
    return InputError(
        f"{part.name} needs a row per id, transcriber and text, and has no single {role} column "
        f"among {part.listed_columns}. Name it with --column {role}=NAME."
    )


def _is_filled(cells: pl.Series) -> pl.Expr:
    cell = pl.col(cells.name)
    return cell.str.contains(r"\S") if cells.dtype == pl.String else cell.is_not_null()


def _first_filled(cells: pl.Series) -> pl.Expr:
    """People often write what describes an utterance on only one of its rows."""
    cell = pl.col(cells.name)
    return pl.coalesce(cell.filter(_is_filled(cells)).first(), cell.drop_nulls().first())


def _clashes(cells: pl.Series, number: pl.Series) -> pl.Series:
    """The rows of utterances that have two values in this column."""
    value = pl.col(cells.name)
    if cells.dtype == pl.String:
        value = value.str.strip_chars().str.to_lowercase()
    values = value.hash().filter(_is_filled(cells)).n_unique().over("#")
    return pl.DataFrame([cells, number.alias("#")]).select(pl.arg_where(values > 1)).to_series()


def _join_corpus(utterances: Part, corpus: Part) -> Part:
    if corpus.key == "position":
        raise InputError(f"{corpus.name} has no id column. Name it with --column id=NAME.")
    ours = utterances.table
    if has_values(corpus.table, "hypothesis"):
        ours = ours.drop(blanks.HYPOTHESIS_MARK, strict=False)
    # Joined as hypotheses are, so that `a.mp3` finds `clips/a.wav`.
    ids = utterances.with_table(ours.select("id", hypothesis="id"))
    matched = join_hypotheses(corpus, ids)[0].table["hypothesis"]
    theirs = corpus.table.with_columns(id=matched).drop_nulls("id")
    theirs = theirs.select(name for name in theirs.columns if has_values(theirs, name))
    added = ours[["id"]].join(theirs, on="id", how="left", maintain_order="left").drop("id")
    notes = list(corpus.notes)
    if absent := ours.height - theirs.height:
        text = f"The corpus lacks {absent:,} of {counted(ours.height, 'utterance')}."
        notes.append(Note("not-in-corpus", text))
    if both := [name for name in added.columns if has_values(ours, name)]:
        text = f"Where both tables have a value, the corpus's is used: {', '.join(both)}."
        notes.append(Note("corpus-values-used", text))
    columns = [
        new.fill_null(ours[new.name]) if ours.schema.get(new.name) == new.dtype else new
        for new in added
    ]
    return replace(utterances.with_table(ours.with_columns(columns), *notes), key="id")


def _one_each(rows: pl.DataFrame, source: str) -> tuple[pl.DataFrame, Ledger]:
    """Only a person's first transcript is blind, and nobody may outvote others by repeating."""
    missing, rows = rows.filter(pl.col("text").is_null()), rows.drop_nulls("text")
    is_first = rows.select(pl.struct("id", "transcriber").is_first_distinct()).to_series()
    repeats = rows.filter(~is_first)
    if 2 * repeats.height > rows.height:
        raise InputError(
            f"{source}: most rows repeat an id and its transcriber, starting with "
            f"{repeats['id'][0]} by {repeats['transcriber'][0]}. Check --column id=NAME and "
            "--column transcriber=NAME."
        )
    ledger = Ledger.from_entries(
        (id_, reason, f"transcriber {person}")
        for reason, left_out in ((NOT_TRANSCRIBED, missing), (REPEATED, repeats))
        for id_, person, _ in left_out.iter_rows()
    )
    return rows.filter(is_first), ledger
