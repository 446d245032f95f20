"""Wrong transcripts planted on purpose, to measure how well they are found."""

import numpy as np
import polars as pl

from fairhear.errors import InputError

KINDS = ("replaced", "deleted", "swapped")


def plant_errors(table: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    """The table with `share` of its transcripts made wrong, and the kind in the column `planted`.

    A third have a word replaced by another of the corpus, a third lose a word, and a third get
    another utterance's text. A transcript of one word has it replaced, not deleted.
    """
    random = np.random.default_rng(seed)
    texts = [(text or "").split() for text in table["text"]]
    spoken = [row for row, words in enumerate(texts) if words]
    vocabulary = sorted({word for words in texts for word in words})
    if len(vocabulary) < 2 or len({tuple(texts[row]) for row in spoken}) < 2:
        raise InputError("Errors can only be planted in a corpus with different transcripts.")
    changed = table["text"].to_list()
    kinds: list[str | None] = [None] * table.height
    for turn, row in enumerate(random.permutation(spoken)[: round(share * len(spoken))]):
        words = right = texts[row]
        kind = KINDS[turn % len(KINDS)]
        if kind == "deleted" and len(right) == 1:
            kind = "replaced"
        place = random.integers(len(right))
        while words == right:
            if kind == "swapped":
                words = texts[spoken[random.integers(len(spoken))]]
            else:
                other = vocabulary[random.integers(len(vocabulary))]
                words = right.copy()
                words[place : place + 1] = [other] if kind == "replaced" else []
        changed[row], kinds[row] = " ".join(words), kind
    return table.with_columns(text=pl.Series(changed), planted=pl.Series(kinds, dtype=pl.String))
