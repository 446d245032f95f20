from itertools import combinations

import polars as pl
import pytest

from fairhear import InputError
from fairhear.commands.study.data import LABEL, ROLES, StudyData
from fairhear.commands.study.plan import Data, Plan, Split

YOUNG = "age <= 8"
ROTATING = Split(validation="10%", folds=3, pool="30%", cut_to="5%")


@pytest.fixture
def rows(tmp_path):
    """90 speakers, a third of them young. Durations are declared, so the audio is never opened."""
    (tmp_path / "clip.wav").touch()
    number = pl.int_range(450)
    return pl.select(
        id=pl.format("u{}", number),
        speaker=pl.format("s{}", number // 5),
        audio=pl.lit("clip.wav"),
        offset=number * 10.0,
        duration=2.0 + number % 7,
        text=pl.lit("one two three four five six seven eight nine ten"),
        age=pl.when(number // 5 % 3 == 0).then(7).otherwise(30),
    )


def load(folder, split=ROTATING, **tables):
    for role, table in tables.items():
        table.write_csv(folder / f"{role}.csv")
    data = Data(**{role: f"{role}.csv" for role in tables})
    return StudyData.load(Plan(data, (), {}, YOUNG, split=split), folder, "cpu")


def speakers(table):
    return set(table["speaker"])


def young_share(table):
    return table.filter(LABEL)["duration"].sum() / table["duration"].sum()


def test_no_speaker_has_two_roles_and_each_is_tested_once(rows, tmp_path):
    folds = [load(tmp_path, train=rows).fold(seed) for seed in range(3)]
    for fold in folds:
        parts = [getattr(fold, role) for role in ROLES]
        assert sum(part.height for part in parts) == rows.height
        assert not any(speakers(a) & speakers(b) for a, b in combinations(parts, 2))
        assert speakers(fold.validation) == speakers(folds[0].validation)
        assert fold.speakers()["test"] == {"bottom": 9, "top": 18}
    tested = pl.concat([fold.test for fold in folds] + [folds[0].validation])
    assert sorted(tested["id"]) == sorted(rows["id"])


def test_the_cut_hides_the_transcripts_and_the_control_has_the_natural_share(rows, tmp_path):
    fold = load(tmp_path, train=rows).fold(0)
    assert young_share(fold.train) == pytest.approx(0.05, abs=0.02)
    assert young_share(fold.pool) > 0.5
    assert young_share(fold.anyone) == pytest.approx(1 / 3, abs=0.02)
    assert fold.pool["text"].count() == fold.anyone["text"].count() == 0
    assert fold.withheld["text"].count() == fold.pool.height


def test_the_order_of_the_rows_decides_nothing(rows, tmp_path):
    first, second = (load(tmp_path, train=each).fold(1) for each in (rows, rows.reverse()))
    for role in ROLES:
        assert speakers(getattr(first, role)) == speakers(getattr(second, role))


@pytest.mark.parametrize("other", ["train", "validation", "pool"])
def test_a_test_speaker_anywhere_else_is_refused(rows, tmp_path, other):
    tables = {role: rows.slice(100 * n, 100) for n, role in enumerate(ROLES)}
    tables[other] = pl.concat([tables[other], tables["test"].tail(1)])
    tables["test"] = tables["test"].head(-1)
    with pytest.raises(InputError, match="share 1 speaker: s79"):
        load(tmp_path, Split(), **tables)


def test_a_pool_with_a_folds_test_speaker_is_refused(rows, tmp_path):
    pool = rows.with_columns(pl.col("offset") + 5, id="pool-" + pl.col("id"))
    with pytest.raises(InputError, match="share 30 speakers"):
        load(tmp_path, Split(folds=3), train=rows, pool=pool).fold(0)


def test_a_corpus_without_speakers_is_refused(rows, tmp_path):
    with pytest.raises(InputError, match="names no speakers"):
        load(tmp_path, train=rows.drop("speaker"))


def test_copies_stay_with_their_speaker_and_unnamed_rows_are_never_tested(rows, tmp_path):
    copies = rows.with_columns(id="sp0.9-" + pl.col("id"), speaker="sp0.9-" + pl.col("speaker"))
    unnamed = rows.with_columns(pl.col("offset") + 9000, id="x" + pl.col("id"), speaker=None)
    fold = load(tmp_path, Split(folds=3), train=pl.concat([rows, copies, unnamed])).fold(0)
    assert fold.test.height == 2 * 150
    assert len(speakers(fold.test)) == 30
