import json

import numpy as np
import polars as pl
import pytest
from simulated import corpus, speakers
from support import SYNTHETIC, run_cli
from tiny_models import save_model

import fairhear
from fairhear import InputError
from fairhear.cohorts.files import dump_rule, parse_cohort
from fairhear.cohorts.rules import SqlRule


def people(count=120, apart=6.0, width=16, seed=0, each=4):
    """A quarter are children, whose voices lie `apart` standard deviations from the others'."""
    random, child = np.random.default_rng(seed), np.arange(count) % 4 == 0
    voices = random.normal(size=(count, width))
    voices[:, :4] += apart / 2 * child[:, None]
    rows = corpus(speakers(count, child=child), each=each)
    clips = np.repeat(voices, each, axis=0) + random.normal(0, 0.3, (rows.height, width))
    return rows.with_columns(
        speaker=f"{seed}" + pl.col("speaker"),
        id=f"{seed}" + pl.col("id"),
        embedding=pl.Series(clips.astype(np.float32)),
        duration=3.0,
    )


def agreement(table):
    return (table["in_cohort"] == table["child"]).mean()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    file = tmp_path_factory.mktemp("classifier") / "children.json"
    return fairhear.classify(people(), cohort="child", out=file), file


def test_the_file_labels_new_speakers_as_the_rule_does(saved):
    result, file = saved
    new = people(seed=1)
    labelled = fairhear.label(new, cohort=file)
    assert (agreement(labelled.table) > 0.95, labelled.seen_before) == (True, 0)
    assert labelled.table["cohort_probability"].equals(result.rule.probability(new))
    assert labelled.table["in_cohort"].equals(labelled.table["cohort_probability"] >= 0.75)
    assert fairhear.label(people(), cohort=file).seen_before == 120
    assert "who0" not in file.read_text()


def test_other_commands_take_the_file(saved):
    file, new = saved[1], people(seed=1)
    assert fairhear.audit(new, cohort=file, voices=False).cohorts
    compared = fairhear.compare(new, hyp=[new, new], cohort=file)
    assert compared.baseline.cohorts[0].bottom.speakers == pytest.approx(30, abs=3)
    pool = new.rename({"child": "hidden"})
    grown = fairhear.rebalance(people(), cohort="child", share=0.3, pool=pool, pool_cohort=file)
    assert grown.table.filter(text_source="model")["hidden"].mean() > 0.9


@pytest.mark.parametrize("per", ["speaker", "utterance"])
def test_nobody_is_relabelled_by_a_model_that_saw_their_label(per):
    # With more numbers than speakers, any labels can be learnt by heart.
    table = people(60, apart=0, width=100)
    result = fairhear.classify(table, cohort="child", per=per)
    assert (result.auroc < 0.65, result.beats_chance) == (True, False)
    assert result.share_found(True) < 0.25


def test_a_noisy_proxy_is_mended():
    table = people(240)
    number = pl.col("speaker").str.tail(3).cast(int)
    table = table.with_columns(proxy=(pl.col("child") & (number % 20 > 0)) | (number % 5 < 2))
    assert table.filter("proxy")["child"].mean() < 0.5
    plain = fairhear.classify(table, cohort="proxy")
    mended = fairhear.classify(table, cohort="proxy", noisy=True)
    assert agreement(mended.table) > max(0.95, agreement(plain.table))
    assert mended.to_dict()["confirmed"] == pytest.approx(0.45, abs=0.07)


def test_a_higher_threshold_admits_fewer():
    table = people(apart=2)
    low, high = (fairhear.classify(table, cohort="child", threshold=t) for t in (0.5, "90%"))
    assert low.table["cohort_probability"].equals(high.table["cohort_probability"])
    assert low.speakers(True, in_cohort=True) > high.speakers(True, in_cohort=True)


def test_speakers_without_a_label_get_one_and_those_without_a_voice_do_not():
    number = pl.col("speaker").str.tail(3).cast(int)
    table = people().with_columns(
        known=pl.when(number < 80).then("child"), embedding=pl.when(number != 1).then("embedding")
    )
    result = fairhear.classify(table, cohort="known")
    assert agreement(result.table.filter(pl.col("known").is_null())) > 0.9
    assert result.table["in_cohort"].null_count() == 4
    assert result.ledger.counts() == {"no voice vector": 4}


def test_a_cohort_that_changes_within_speakers_is_judged_by_utterance():
    table = people().with_columns(speaker=(pl.row_index() // 16).cast(pl.String))
    result = fairhear.classify(table, cohort="child")
    assert (result.rule.per, agreement(result.table) > 0.9) == ("utterance", True)


@pytest.mark.parametrize("noisy", [False, True])
def test_three_speakers_are_enough_and_voices_all_alike_give_even_odds(noisy):
    assert fairhear.classify(people(12, apart=20), cohort="child", noisy=noisy).auroc == 1
    alike = people(12).with_columns(embedding=pl.Series(np.ones((48, 4), np.float32)))
    found = fairhear.classify(alike, cohort="child", noisy=noisy).table
    assert set(found["cohort_probability"]) == {0.5}
    with pytest.raises(InputError, match="has 2 speakers against 6"):
        fairhear.classify(people(8), cohort="child", noisy=noisy)


def test_older_kinds_keep_version_1_and_a_damaged_classifier_is_refused(saved, tmp_path):
    file = tmp_path / "a.json"
    file.write_text(
        '{"format": "fairhear cohort", "format_version": 1, "kind": "sql", '
        '"name": "age <= 8", "found_on": []}\n'
    )
    assert parse_cohort(file) == SqlRule("age <= 8")
    assert dump_rule(SqlRule("age <= 8"), []) == file.read_text()
    whole = json.loads(saved[1].read_text())
    assert whole["format_version"] == 2
    for damage in ({"weights": [[1]]}, {"threshold": 7}, {"offset": None}, {"per": "day"}):
        file.write_text(json.dumps(whole | damage))
        with pytest.raises(InputError, match="not a whole cohort file"):
            parse_cohort(file)


def test_nothing_but_a_classifier_is_replaced(tmp_path):
    (tmp_path / "mine.json").write_text("{}")
    for out, message in (("mine.json", "not a classifier"), ("a.csv", "--relabel")):
        with pytest.raises(InputError, match=message):
            fairhear.classify(people(20), cohort="child", out=tmp_path / out)
    with pytest.raises(InputError, match="would overwrite --out"):
        fairhear.classify(
            people(20), cohort="child", out=tmp_path / "a.json", relabel=tmp_path / "a.json"
        )


def test_the_command_writes_the_rule_and_the_relabelled_corpus(tmp_path):
    people().write_parquet(tmp_path / "a.parquet")
    words = ["a.parquet", "--cohort", "child", "--out", "c.json", "--relabel", "b.csv"]
    done = run_cli("classify", *words, cwd=tmp_path)
    assert done.stdout.startswith("child is told from everyone else by voice: AUROC")
    assert agreement(pl.read_csv(tmp_path / "b.csv")) > 0.95
    assert parse_cohort(tmp_path / "c.json").name == "sounds like child"


def test_from_audio_to_cohort(tmp_path):
    table = fairhear.read(SYNTHETIC / "synthetic.csv").group_by("speaker").head(1)
    model, file = save_model(tmp_path / "model", "Wav2Vec2Model"), tmp_path / "squeaky.json"
    result = fairhear.classify(table, cohort="style = 'squeaky'", embedder=model, out=file)
    assert result.auroc > 0.8
    assert fairhear.label(table.drop("style"), cohort=file).table["in_cohort"].null_count() == 0


def test_rows_without_speakers_are_not_taken_for_other_people():
    table = people()
    with pytest.raises(InputError, match="speaker=NAME"):
        fairhear.classify(table.drop("speaker"), cohort="child")
    partly = table.with_columns(pl.when(pl.int_range(pl.len()) >= 40).then("speaker"))
    result = fairhear.classify(partly, cohort="child")
    assert (result.speakers(True), result.speakers(False)) == (27, 83)
    assert any("40 rows without a speaker were not learnt" in note for note in result.notes)


def test_copies_are_held_out_with_their_speaker():
    table = people(count=40, apart=1.0)
    copies = table.with_columns(id="sp0.9-" + pl.col("id"), speaker="sp0.9-" + pl.col("speaker"))
    result = fairhear.classify(pl.concat([table, copies]), cohort="child")
    assert result.speakers(True) == 10
    assert result.table["cohort_probability"].n_unique() <= 40
