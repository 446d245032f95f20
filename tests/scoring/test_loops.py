import random
import re

import polars as pl
import pytest

from fairhear.scoring.loops import has_loop, mostly_loops


def test_loops_are_found_as_a_pattern_finds_them():
    pattern = re.compile(r"(?<!\S)(?:(\S+ )\1{4}|((?:\S+ ){2,30}?)\2{2})")
    generator = random.Random(0)
    texts = [" ".join(generator.choices("ab", k=generator.randrange(20))) for _ in range(2000)]
    expected = [bool(pattern.search(f"{text} ")) for text in texts]
    assert has_loop(pl.Series(texts)).to_list() == expected


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("well " + "see you soon " * 4, True),
        ("请订阅" * 5, True),
        ("no no no no no", False),
        ("go " * 8 + " ".join("abcdefghi"), False),
        (None, False),
    ],
)
def test_a_text_fails_as_a_whole_when_half_of_it_loops(text, failed):
    assert mostly_loops(pl.Series([text], dtype=pl.String)).item() is failed
