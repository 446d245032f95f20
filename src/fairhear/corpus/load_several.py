"""One set of `--column` options for several files that are loaded apart."""

from collections.abc import Sequence

from fairhear.corpus.columns.roles import SPEAKER_IS_ID, ColumnChoices
from fairhear.corpus.formats.reader import Reader
from fairhear.corpus.load import Corpus, load_corpus
from fairhear.corpus.options import Reading, Source
from fairhear.options import listed


def options_for_each(loads: Sequence[Sequence[object]], reading: Reading) -> list[Reading]:
    """A load is the sources read together. It gets the choices that name one of their columns.

    A choice that fits no load goes to all of them, and is refused there.
    """
    choices = ColumnChoices.parse(reading.column)
    if not choices.pairs or len(loads) < 2:
        return [reading] * len(loads)
    reader = Reader.of(choices, reading)
    loads = [[s for s in (*load, *listed(reading.speakers)) if s is not None] for load in loads]
    sources = {id(source): source for load in loads for source in load}
    headers = {key: [p.table.columns for p in reader.read_all(s)] for key, s in sources.items()}

    def fits(pair: tuple[str, str], load: Sequence[object]) -> bool:
        found = (columns for source in load for columns in headers[id(source)])
        is_named = any(ColumnChoices((pair,)).chosen(pair[0], each) is not None for each in found)
        return is_named or pair == SPEAKER_IS_ID

    unfit = {pair for pair in choices.pairs if not any(fits(pair, load) for load in loads)}
    return [
        reading.reading(column=["=".join(p) for p in choices.pairs if p in unfit or fits(p, load)])
        for load in loads
    ]


def with_validation(corpus: Source, validation: Source | None, reading: Reading) -> list[Corpus]:
    """The corpus, and the validation corpus if there is one. `where` is for the first alone."""
    if validation is None:
        return [load_corpus(corpus, reading)]
    ours, theirs = options_for_each([[corpus], [validation]], reading)
    return [load_corpus(corpus, ours), load_corpus(validation, theirs.reading(where=None))]
