"""The kernels against jiwer and against a plain table of costs."""

import itertools
import random
import sys

import jiwer
import numpy as np
import polars as pl
import pytest
from rapidfuzz.distance import Levenshtein
from scoring_support import counts, scored, table_of

from fairhear.scoring.alignment import align
from fairhear.scoring.edits import lattice
from fairhear.scoring.edits.distance import ERROR, follow_corridor
from fairhear.scoring.edits.tokens import tokenize
from fairhear.scoring.score import score_table


def corrupt(rng, words, vocabulary, rate):
    changed = []
    for word in words:
        draw = rng.random() / rate
        changed += [] if draw < 0.3 else [rng.choice(vocabulary)] if draw < 0.7 else [word]
        if rng.random() < 0.3 * rate:
            changed.append(rng.choice(vocabulary))
    return changed


def random_pairs(seed, count, longest):
    rng = random.Random(seed)
    for _ in range(count):
        size = rng.choice([2, 5, 200])
        vocabulary = [f"{rng.choice(['w', 'é', 'दि', '𝒳', 'a' * 20])}{n}" for n in range(size)]
        reference = rng.choices(vocabulary, k=rng.randint(1, longest))
        hypothesis = corrupt(rng, reference, vocabulary, rng.choice([0.02, 0.2, 1, 3]))
        if rng.random() < 0.2:
            hypothesis = hypothesis[rng.randint(0, longest) :]
        pair = [" ".join(reference), " ".join(hypothesis)]
        yield pair[::-1] if hypothesis and rng.random() < 0.5 else pair


def best(reference, hypothesis, substitution=1, gap=1):
    """The least cost, and the fewest substitutions at that cost."""
    row = [(j * gap, 0) for j in range(len(hypothesis) + 1)]
    for i, word in enumerate(reference, 1):
        above, row = row, [(i * gap, 0)]
        for j, other in enumerate(hypothesis, 1):
            cost, subs = above[j - 1]
            paired = (cost, subs) if word == other else (cost + substitution, subs + 1)
            skipped = min(above[j], row[-1])
            row.append(min(paired, (skipped[0] + gap, skipped[1])))
    return row[-1]


@pytest.mark.parametrize(("count", "longest"), [(2000, 12), (300, 150), (25, 3000)])
def test_distances_equal_jiwer(count, longest):
    references, hypotheses = map(list, zip(*random_pairs(longest, count, longest), strict=True))
    score = scored(references, hypotheses, normalize="none")
    theirs = list(map(jiwer.process_words, references, hypotheses))
    assert score.table["errors"].to_list() == [
        row.substitutions + row.deletions + row.insertions for row in theirs
    ]
    assert score.table["words"].to_list() == [len(text.split()) for text in references]
    assert score.wer == pytest.approx(jiwer.wer(references, hypotheses))
    assert score.character_counts.rows() == [
        (len(reference), Levenshtein.distance(reference, hypothesis))
        for reference, hypothesis in zip(references, hypotheses, strict=True)
    ]
    if longest < 100:
        assert score.cer == pytest.approx(jiwer.cer(references, hypotheses))


def test_ties_go_to_the_most_correct_words():
    pairs = [*random_pairs(1, 300, 10), *random_pairs(2, 60, 120)]
    table = scored(*zip(*pairs, strict=True), normalize="none").table
    assert table.select("errors", "substitutions").rows() == [
        best(reference.split(), hypothesis.split()) for reference, hypothesis in pairs
    ]


def test_sclite_costs_are_least():
    pairs = list(random_pairs(3, 200, 40))
    table = scored(*zip(*pairs, strict=True), normalize="none", costs="sclite").table
    assert (3 * table["errors"] + table["substitutions"]).to_list() == [
        best(reference.split(), hypothesis.split(), 4, 3)[0] for reference, hypothesis in pairs
    ]


def test_sclite_costs_can_give_more_errors():
    pair = "a b c x y", "x y d e f"
    assert counts(*pair) == (5, 5, 0, 0)
    assert counts(*pair, costs="sclite") == (5, 0, 3, 3)


@pytest.mark.parametrize("costs", ["levenshtein", "sclite"])
def test_alignments_spell_both_texts_and_agree_with_the_counts(costs):
    pairs = [("", ""), *random_pairs(4, 200, 15), ("", "a"), *random_pairs(5, 20, 1500), ("", "")]
    table = scored(*zip(*pairs, strict=True), normalize="none", costs=costs).table
    for row, steps in zip(table.to_dicts(), align(table, costs=costs).to_list(), strict=True):
        for side, column in (("reference", "text"), ("hypothesis", "hypothesis")):
            assert [step[side] for step in steps if step[side]] == row[column].split()
        edits = [step["edit"] for step in steps]
        for edit in ("substitution", "deletion", "insertion"):
            assert edits.count(edit) == row[f"{edit}s"]
        for step in steps:
            assert (step["edit"] == "correct") == (step["reference"] == step["hypothesis"])


def random_lattice(rng, size, depth=0):
    """Markup, and every text that it stands for."""
    parts = []
    for _ in range(rng.randint(0, size)):
        if depth < 2 and rng.random() < 0.3:
            options = [random_lattice(rng, 2, depth + 1) for _ in range(rng.randint(1, 3))]
            markup = "{ " + " / ".join(text or "@" for text, _ in options) + " }"
            parts.append((markup, {path for _, paths in options for path in paths}))
        else:
            word = rng.choice("abc")
            parts.append((word, {(word,)}))
    paths = {sum(path, ()) for path in itertools.product(*(paths for _, paths in parts))}
    return " ".join(text for text, _ in parts), paths


@pytest.mark.parametrize(("costs", "weights"), [("levenshtein", (1, 1)), ("sclite", (4, 3))])
def test_choices_on_both_sides_equal_the_best_of_all_readings(costs, weights):
    rng = random.Random(6)
    rows = [(random_lattice(rng, 4), random_lattice(rng, 4)) for _ in range(400)]
    table = table_of([left[0] for left, _ in rows], [right[0] for _, right in rows])
    table = score_table(table.with_columns(alternatives=True), normalize="none", costs=costs).table
    for row, ((_, references), (_, hypotheses)) in zip(table.to_dicts(), rows, strict=True):
        least = min(best(*pair, *weights)[0] for pair in itertools.product(references, hypotheses))
        gaps = row["deletions"] + row["insertions"]
        assert weights[0] * row["substitutions"] + weights[1] * gaps == least
        assert tuple(row["scored_text"].split()) in references
        assert tuple(row["scored_hypothesis"].split()) in hypotheses


def test_choices_in_a_long_row_match_the_same_text_in_short_rows():
    rng = random.Random(7)
    spoken = ["twelve fifty", "one thousand two hundred and fifty", "one two five oh", "twelve"]
    references, hypotheses = [], []
    for _ in range(400):
        words = ["".join(rng.choices("klmnop", k=9)) for _ in range(12)]
        pair = ["1250", rng.choice(spoken)]
        rng.shuffle(pair)
        references.append(" ".join([*words[:6], pair[0], *words[6:]]))
        hypotheses.append(" ".join([*words[:2], *words[3:6], pair[1], *words[6:]]))
    apart, joined = scored(references, hypotheses), scored(*map(" ".join, (references, hypotheses)))
    assert apart.errors > 400
    assert (joined.errors, joined.words) == (apart.errors, apart.words)


def test_every_white_space_and_nothing_else_splits_words():
    characters = [chr(code) for code in range(sys.maxunicode) if not 0xD800 <= code < 0xE000]
    texts = [f"a{character}b" for character in characters[:0x3100] + characters[0x3100::97]]
    table = scored(texts, ["a b"] * len(texts), normalize="none", alignments=True).table
    expected = [len(text.split()) for text in texts]
    assert table["words"].to_list() == expected
    assert (table["errors"] == 0).to_list() == [words == 2 for words in expected]
    assert (table["alignment"].list.first().struct["reference"] == "a").sum() == expected.count(2)


def test_words_that_differ_in_one_byte_or_in_length_are_different():
    words = {
        "a" * at + odd + "a" * (size - at)
        for size in range(34)
        for at in range(size + 1)
        for odd in "ab\0"
    }
    assert len(set(tokenize(pl.Series(list(words))).keys)) == len(words)


def test_rows_keep_their_order_across_batches():
    size = 150_000
    lengths = pl.int_range(size, eager=True) % 7
    references = pl.Series(["long words " * length for length in range(7)]).gather(lengths)
    table = scored(references, pl.repeat("long", size, eager=True)).table
    assert table["words"].equals(2 * lengths)
    assert table["errors"].equals((2 * lengths - 1).abs())


def distances_from_start(reference, hypothesis):
    places = np.arange(len(hypothesis) + 1)
    rows = [places]
    for word in reference:
        row = rows[-1] + 1
        row[1:] = np.minimum(row[1:], rows[-1][:-1] + (hypothesis != word))
        rows.append(np.minimum.accumulate(row - places) + places)
    return np.array(rows)


def test_the_corridor_holds_every_best_path_despite_long_gaps():
    rng = np.random.default_rng(0)
    for _ in range(150):
        letters, sides = rng.choice([2, 20, 5000]), ([], [])
        # Stretches that both sides have, or one, or each in its own words.
        for kind in rng.integers(4, size=rng.integers(1, 7)):
            size = rng.choice([1, 8, 64, 128, rng.integers(300)])
            words = rng.integers(letters, size=(2, size))
            sides[0].extend(words[0] if kind != 1 else ())
            sides[1].extend(words[kind // 3] if kind != 2 else ())
        reference, hypothesis = (np.array(side, np.uint64) for side in sides)
        through = distances_from_start(reference, hypothesis)
        through += distances_from_start(reference[::-1], hypothesis[::-1])[::-1, ::-1]
        cost, corridor = follow_corridor(reference, hypothesis)
        assert cost // ERROR == through[0, 0]
        rows, columns = np.nonzero(through == through[0, 0])
        assert ((corridor[rows, 0] <= columns) & (columns <= corridor[rows, 1])).all()


@pytest.mark.parametrize("letters", [2, 5, 200])
def test_a_long_alignment_is_the_one_that_the_whole_table_gives(letters):
    random = np.random.default_rng(letters)
    sizes = [(0, 3000), (3000, 0), *random.integers(40, 400, (40, 2))]
    said = [random.integers(letters, size=n).astype(str) for n, _ in sizes]
    heard = [
        np.where(random.random(m) < 0.2, "x", np.resize(words, m) if len(words) else "y")
        for words, (_, m) in zip(said, sizes, strict=True)
    ]
    sides = [tokenize(pl.Series([" ".join(row) for row in side])) for side in (said, heard)]
    costs = lattice.Costs(ERROR + 1, ERROR, ERROR, 0, 0, 0, 1 << 16)
    # Twice the costs choose alike, but are not known to keep to the corridor.
    whole = lattice.Costs(2 * ERROR + 2, 2 * ERROR, 2 * ERROR, 0, 0, 0, 1 << 30)
    near, full = (lattice.best_paths(*sides, np.empty(0, np.uint64), c)[0] for c in (costs, whole))
    assert np.array_equal(near, full)
