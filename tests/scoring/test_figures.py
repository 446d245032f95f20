"""Digits on both sides match only if they mean the same."""

import polars as pl
import pytest
from scoring_support import counts, scored

UNLIKE_ANYWHERE = """
2-3 | 23 | 2/3 | 2.3 | 2:3 | -23 | 23% | .23 | $23
5/8 | 58 | 5-8 | 5 8 | 5:8
$7.25 | 725 | 7:25 | $725 | 7 25 | 7-25 | £7.25
4:15 | 415 | 4-15 | 4/15
20 6 | 26
100 4 | 104
19-84 | 1984 | 19/84
10-15% | 1015%
600-1000 | 6001000
2001-2005 | 20012005
(-4) | (4)
.5 | 5
<9 | >9 | 9
3/7/2019 | 7/3/2019
130/85 | 130-85 | 13085
5'11" | 511 | 5-11
4,5 | 45
"""
UNLIKE_IN_ENGLISH = """
1/5 | 5th
20 2nd | 22nd
$2-3 | 23 dollars | $23
$899 | 8.99 dollars
$8.99 | 8.99
3-4 kg | 34 kilograms
2-5 million | 25 million
15:00 | 1,500
30°C | 30°F
9 lb | £9
x < 4 | x > 4
"""
ALIKE_IN_ENGLISH = """
4,750 | 4750 | 4 750
$7.25 | 7 dollars 25 cents | 7.25 dollars | $7 and 25 cents
$0.40 | 40 cents
£6 | 6 pounds
4:15 | 4.15 | quarter past 4 | 04:15
8:05 pm | 8.05 p.m. | 805pm
6-8 | 6 to 8 | 6–8
3:1 | 3 to 1
0.5 | .5
7.5 | 7½ | 7 1/2 | 7 and a half
700 | 7 hundred
3 million | 3,000,000
June 2 | June 2nd
23/4/2019 | 4/23/2019 | 2019-04-23 | April 23, 2019
202-555-0147 | 2025550147 | (202) 555 0147
555-2368 | 5552368
24/7 | 24-7
50/50 | 50-50
"""


def pairs(block):
    lines = [line.split(" | ") for line in block.strip().split("\n")]
    found = [(first, other) for first, *others in lines for other in others]
    found += [(other, first) for first, other in found]
    return [[f"say {text} now" for text in side] for side in zip(*found, strict=True)]


def rows_where(condition, block, **options):
    return scored(*pairs(block), **options).table.filter(condition)["text", "hypothesis"].rows()


@pytest.mark.parametrize("language", ["en", "de", "hi"])
def test_unlike_digits_are_errors_in_any_language(language):
    assert rows_where(pl.col("errors") == 0, UNLIKE_ANYWHERE, language=language) == []


@pytest.mark.parametrize("costs", ["levenshtein", "sclite"])
def test_english_figures_match_by_meaning(costs):
    assert rows_where(pl.col("errors") == 0, UNLIKE_IN_ENGLISH, costs=costs) == []
    assert rows_where(pl.col("errors") > 0, ALIKE_IN_ENGLISH, costs=costs) == []


@pytest.mark.parametrize("language", ["en", "zh"])
def test_unlike_digits_beside_han_are_errors(language):
    score = scored(
        ["吃2-3片", "是5/8吧", "有-4度"], ["吃23片", "是5-8吧", "有4度"], language=language
    )
    assert score.table["errors"].min() > 0
    assert score.character_counts["character_errors"].min() > 0


@pytest.mark.parametrize(
    ("language", "left", "right", "errors"),
    [
        ("de", "4.750", "4750", 0),
        ("de", "4,750", "4750", 1),
        ("de", "4.750,25", "4750,25", 0),
        ("de", "2.5", "2,5", 0),
        ("de", "4'750", "4750", 0),
        ("fr", "4\u202f750", "4750", 0),
        ("fr", "2 000 000", "2000000", 0),
        ("fr", "½", "1/2", 0),
        ("es", "4,750", "4750", 0),
        ("hi", "4,75,000", "475000", 0),
        ("zh", "4,750", "4750", 0),
        ("zh", "4.750", "4750", 1),
    ],
)
def test_thousands_and_decimals_follow_the_language(language, left, right, errors):
    assert scored([left, right], [right, left], language=language).errors == 2 * errors


def test_a_wrong_figure_is_one_error_and_shows_its_digits():
    score = scored("wait 2-3 days or 47", "wait 23 days or forty seven", confusions=1)
    assert (score.words, score.errors) == (6, 1)
    assert score.confusions.rows() == [("substitution", "2-3", "23", 1)]
    assert counts("wait 2-3 days", "wait 23 ways") == (3, 2, 0, 0)


def test_words_still_match_every_reading():
    assert scored(["2-3", "23", "5/8"], ["two three", "two three", "five eight"]).errors == 0
