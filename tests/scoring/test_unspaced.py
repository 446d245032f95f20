"""The quick ways for Chinese and its like, against the plain ones."""

import polars as pl
import regex
from hypothesis import given
from hypothesis import strategies as st

from fairhear.scoring import units
from fairhear.scoring.edits.tokens import as_bytes
from fairhear.scoring.normalize import spoken

MIXED = st.lists(st.text("ab é’\t\u3000中あー𠀀ก😀", max_size=150), min_size=1, max_size=8)
HAN = st.lists(st.text(f"中文一〇{spoken._HAN_MARKS}", max_size=12), min_size=1, max_size=8)


@given(MIXED)
def test_each_unspaced_character_is_found_and_set_apart(texts):
    found = [bool(regex.search(units.UNSPACED, text)) for text in texts]
    assert units.unspaced_rows(as_bytes(pl.Series(texts))).tolist() == found
    apart = [" ".join(regex.sub(units.UNSPACED, r" \g<0> ", text).split()) for text in texts]
    expected = [new if has else old for old, new, has in zip(texts, apart, found, strict=True)]
    assert units.split_unspaced(pl.Series(texts)).to_list() == expected


@given(HAN, st.sampled_from(["zh", "ja", "en"]))
def test_plain_chinese_is_normalised_as_every_rule_would(texts, language):
    texts = pl.Series([*texts, None, "Mixed, 中文。"])
    assert spoken.spoken_words(texts, language).equals(spoken._by_every_rule(texts, language))
