import json

import numpy as np
import polars as pl
import pytest
import soundfile
from support import SYNTHETIC, run_cli

import fairhear
from fairhear import InputError
from fairhear.commands.rebalance.pool import in_order_of_use
from fairhear.commands.rebalance.restyle import in_style_of
from fairhear.ledger import Ledger
from fairhear.models.source import ModelSource
from fairhear.training import teacher_labels as labels

SQUEAKY = "style = 'squeaky'"
CHILD = "age <= 8"


def manifest(prefix="t", children=2, adults=38, each=5, **columns):
    """Rows of 2 to 4 seconds, without audio."""
    people = np.repeat(np.arange(children + adults), each)
    return pl.DataFrame(
        {
            "id": [f"{prefix}{who:02}-{n}" for n, who in enumerate(people)],
            "speaker": [f"{prefix}{who:02}" for who in people],
            "age": np.where(people < children, 7, 30),
            "duration": 2.0 + np.arange(len(people)) % 3,
        }
    ).with_columns(**{name: pl.lit(value) for name, value in columns.items()})


CORPUS = manifest(text="OPEN THE DOOR")
POOL = manifest("p", 20, 20, text="SECRET", hypothesis="Close 2 windows, please.", confidence=0.9)


def share_of(table, condition=CHILD):
    return table.filter(pl.sql_expr(condition))["duration"].sum() / table["duration"].sum()


@pytest.fixture(scope="module")
def voices():
    """The demo's speakers in a corpus with few squeaky ones, and a pool of the others."""
    table = fairhear.read(SYNTHETIC / "synthetic.csv")
    squeaky = table.filter(style="squeaky")["speaker"].unique().sort()
    others = table.filter(pl.col("style") != "squeaky")["speaker"].unique().sort()
    is_ours = pl.col("speaker").is_in([squeaky[0], *others[:5]])
    return table.filter(is_ours), table.filter(~is_ours)


@pytest.fixture
def heard(monkeypatch):
    """The ids given to a teacher that writes down the demo's true text."""
    ids, truth = set(), fairhear.read(SYNTHETIC / "synthetic.csv").select("id", hypothesis="text")

    def transcribe(table, model):
        ids.update(table["id"])
        rows = table.drop("hypothesis", strict=False).join(truth, on="id", maintain_order="left")
        return rows.with_columns(confidence=0.9), Ledger()

    for module in ("training.teacher", "commands.rebalance.inputs"):
        monkeypatch.setattr(f"fairhear.{module}.transcribe_rows", transcribe)
    monkeypatch.setattr(
        "fairhear.models.source.find_recogniser",
        lambda name: ModelSource(name, "r1", "ctc", 1),
    )
    return ids


@pytest.mark.parametrize("share", ["9%", 0.3, "50%"])
def test_copies_reach_the_share_by_less_than_one_utterance_too_many(share):
    result = fairhear.rebalance(CORPUS, cohort=CHILD, share=share)
    table, target = result.table, result.settings["share"]
    assert share_of(table[:-1]) < target <= share_of(table) == pytest.approx(result.share)
    assert table["id"].is_unique().all()
    assert table[: CORPUS.height].select(CORPUS.columns).equals(CORPUS)
    times = table.filter("in_cohort")["uniq"].unique_counts()
    assert (times.max() - times.min() <= 1, times.max() - 1) == (True, result.most_copies)


def test_the_cap_holds_and_the_shortfall_is_reported():
    result = fairhear.rebalance(CORPUS, cohort=CHILD, share="50%", max_repeats=2)
    assert (result.reached, result.most_copies, result.copies.utterances) == (False, 2, 20)
    assert result.share == pytest.approx(share_of(result.table))


def test_a_share_that_is_met_adds_nothing():
    result = fairhear.rebalance(CORPUS, cohort=CHILD, share="2%")
    assert (result.table.height, result.reached) == (CORPUS.height, True)


def test_the_seed_chooses_and_the_order_of_rows_does_not():
    def copied(table, seed):
        return set(fairhear.rebalance(table, cohort=CHILD, share="7%", seed=seed).table["id"])

    assert copied(CORPUS, 0) == copied(CORPUS.reverse(), 0) != copied(CORPUS, 1)


def test_rebalancing_again_keeps_ids_unique_and_origins_known(tmp_path):
    fairhear.rebalance(CORPUS, cohort=CHILD, share="20%", out=tmp_path / "once.csv")
    twice = fairhear.rebalance(tmp_path / "once.csv", cohort="in_cohort", share="40%").table
    assert twice["id"].is_unique().all()
    assert set(twice["uniq"]) == set(CORPUS["id"])


def test_unknown_speakers_count_in_the_hours_and_untranscribed_rows_do_not():
    table = CORPUS.with_columns(
        age=pl.when(pl.col("speaker") != "t05").then("age"),
        text=pl.when(pl.col("id") != "t00-0").then("text"),
    )
    result = fairhear.rebalance(table, cohort=CHILD, share="20%")
    assert result.share == pytest.approx(share_of(result.table))
    assert result.table["in_cohort"].null_count() == 5
    assert result.left_out_by_side == {"bottom": {"not transcribed": 1}}


@pytest.mark.parametrize(
    "to", ["kaldi", "nemo", "lhotse", "audiofolder", "csv", "jsonl", "parquet"]
)
def test_every_format_reads_back_with_the_share(voices, heard, tmp_path, to):
    corpus, pool = voices
    out = tmp_path / {"nemo": "a.json", "csv": "a.csv", "jsonl": "a.jsonl"}.get(to, to)
    out = out.with_suffix(".parquet") if to == "parquet" else out
    few = pool.filter(style="squeaky").head(2)
    result = fairhear.rebalance(
        corpus, cohort=SQUEAKY, share="50%", pool=few, teacher="t", max_repeats=9, out=out, to=to
    )
    back = fairhear.label(out, cohort="in_cohort").table
    assert (back.height, back["id"].is_unique().all()) == (result.after.utterances, True)
    assert share_of(back, "in_cohort") == pytest.approx(result.share, abs=1e-3)
    assert result.share >= 0.5
    assert back.filter(text_source="model")["uniq"].n_unique() == 2
    if to == "kaldi":
        pairs = [line.split() for line in (out / "utt2spk").read_text().splitlines()]
        assert pairs == sorted(pairs) == sorted(pairs, key=lambda pair: pair[::-1])
        assert len((out / "utt2uniq").read_text().splitlines()) == back.height


def test_copies_of_rows_without_speakers_get_none(tmp_path):
    fairhear.rebalance(CORPUS.drop("speaker"), cohort=CHILD, share=0.2, out=tmp_path / "a.csv")
    assert "speaker" not in pl.read_csv(tmp_path / "a.csv").columns


def test_pool_rows_have_the_teachers_words_in_the_corpuss_style_and_are_marked():
    result = fairhear.rebalance(CORPUS, cohort=CHILD, share="15%", pool=POOL)
    added = result.table[CORPUS.height :]
    assert added.select("text", "text_source", "age").unique().rows() == [
        ("CLOSE TWO WINDOWS PLEASE", "model", 7)
    ]
    assert added["speaker"].n_unique() == min(20, added.height)
    assert "SECRET" not in result.table.write_csv()
    assert (result.copies.utterances, result.reached) == (0, True)
    raw = fairhear.rebalance(CORPUS, cohort=CHILD, share="15%", pool=POOL, restyle=False)
    assert raw.table["text"][-1] == "Close 2 windows, please."


def test_the_control_adds_the_same_hours_from_anyone():
    arm = fairhear.rebalance(CORPUS, cohort=CHILD, share="20%", pool=POOL)
    for pool in (POOL, POOL.drop("age")):
        for target in ({"share": "20%"}, {"hours": arm.added_hours}):
            control = fairhear.rebalance(CORPUS, cohort=CHILD, pool=pool, anyone=True, **target)
            assert control.added_hours == pytest.approx(arm.added_hours, abs=4 / 3600)
            assert control.share < 0.16


def test_a_pool_without_labels_is_filtered_by_other_rules():
    pool = POOL.rename({"age": "guess"})
    with pytest.raises(InputError, match="--pool-cohort"):
        fairhear.rebalance(CORPUS, cohort=CHILD, share="9%", pool=pool)
    rules = ["guess < 10", "duration > 3"]
    result = fairhear.rebalance(CORPUS, cohort=CHILD, share="9%", pool=pool, pool_cohort=rules)
    added = result.table[CORPUS.height :]
    assert added.select("guess", "duration", "in_cohort").unique().rows() == [(7, 4.0, True)]


def test_values_rank_the_pool_by_priority():
    pool = POOL[:4]
    values = pl.DataFrame({"id": pool["id"][:3], "value": [9.0, 9, 0], "priority": [0.5, 0.1, 0.9]})
    ordered = in_order_of_use(pool, values, seed=0)
    assert ordered["id"].to_list() == pool["id"][[2, 0, 1, 3]].to_list()
    with pytest.raises(InputError, match="no value for the pool"):
        in_order_of_use(pool[3:], values, seed=0)


@pytest.mark.parametrize(
    ("words", "confidence", "reason"),
    [
        ("Thank you. Thank you. Thank you.", 0.99, labels.LOOP),
        ("so I I I I I went", 0.99, labels.LOOP),
        ("a" + "ha" * 12, 0.99, labels.LOOP),
        ("谢谢观看谢谢观看谢谢观看", 0.99, labels.LOOP),
        ("[BLANK_AUDIO] ...", 0.99, labels.NO_WORDS),
        (None, None, labels.NO_WORDS),
        (" ".join(f"word{chr(n)}" for n in range(97, 123)), 0.99, labels.TOO_FAST),
        ("open зе дор", 0.99, labels.WRONG_LANGUAGE),
        ("Mae'r tywydd yn braf iawn heddiw.", 0.99, labels.WRONG_LANGUAGE),
        ("open the café", 0.99, None),
        ("open the door", 0.2, labels.UNSURE),
        ("one zero zero zero zero", 0.6, None),
        ("very very good, very good", 0.6, None),
    ],
)
def test_unfit_labels_are_left_out_and_counted_by_cohort(words, confidence, reason):
    first = pl.col("id") == "p00-0"
    pool = POOL.with_columns(
        hypothesis=pl.when(first).then(pl.lit(words, pl.String)).otherwise("hypothesis"),
        confidence=pl.when(first).then(confidence).otherwise("confidence"),
    )
    result = fairhear.rebalance(CORPUS, cohort=CHILD, share="90%", pool=pool)
    assert result.pool.left_out == ({"bottom": {reason: 1}} if reason else {})
    assert (result.from_pool.utterances, result.reached) == (100 - bool(reason), False)


@pytest.mark.parametrize(
    ("references", "expected"),
    [
        (["it's <unk> here"], "don't pay four dollars fifty cents mr grey"),
        (["Yes, 12 of them."], "Don’t pay $4.50, 'Mr. Grey'!"),
        (["यह दिल है"], "Don't pay four dollars fifty cents Mr Grey"),
    ],
)
def test_labels_drop_only_what_the_references_do_without(references, expected):
    label = pl.Series(["Don’t pay $4.50, [Music] 'Mr. Grey'!"])
    assert in_style_of(pl.Series(references), label, "en").item() == expected


def test_silence_and_broken_files_never_reach_the_teacher(voices, heard, tmp_path):
    corpus, pool = voices
    noise = np.random.default_rng(0).normal(size=8 * 16000)
    for name, level in (("zeros", 0), ("hiss", 0.003), ("roar", 0.1)):
        soundfile.write(tmp_path / f"{name}.wav", level * noise, 16000)
    names = ["zeros", "hiss", "roar", "gone"]
    bad = pl.DataFrame({"id": names, "audio": [str(tmp_path / f"{n}.wav") for n in names]})
    pool = pl.concat([pool, bad.with_columns(speaker=pl.lit("x"))], how="diagonal")
    result = fairhear.rebalance(
        corpus, cohort=SQUEAKY, hours=9, pool=pool, teacher="t", anyone=True
    )
    assert result.pool.ledger.rows.sort("id")["id"].to_list() == sorted(names)
    assert result.pool.left_out["unknown"][labels.SILENT] == 3
    assert not heard.intersection(names)


def test_the_teacher_hears_no_more_than_is_needed(voices, heard):
    corpus, pool = voices
    result = fairhear.rebalance(corpus, cohort=SQUEAKY, share="35%", pool=pool, teacher="t")
    added = result.table.filter(text_source="model")
    assert heard == set(added["id"])
    assert added.height < result.pool.eligible
    assert set(added["teacher"]) == {"t@r1"}


def test_rejected_labels_are_made_up_for():
    pool = POOL.with_columns(confidence=pl.when(pl.col("duration") == 3).then(0.9).otherwise(0.1))
    result = fairhear.rebalance(CORPUS, cohort=CHILD, share="10%", pool=pool)
    assert result.reached
    assert set(result.table[CORPUS.height :]["duration"]) == {3.0}


def test_test_speakers_are_refused_in_the_corpus_and_kept_out_of_the_pool():
    with pytest.raises(InputError, match="share 1 speaker: t03"):
        fairhear.rebalance(CORPUS, cohort=CHILD, share="9%", test=CORPUS.filter(speaker="t03"))
    test = POOL.filter(speaker="p01").with_columns(id="other-" + pl.col("id"))
    result = fairhear.rebalance(CORPUS, cohort=CHILD, share="90%", pool=POOL, test=test)
    assert result.pool.test_speakers == ("p01",)
    assert "p01" not in result.table["speaker"]


def test_a_pool_clip_that_the_corpus_has_is_not_added_but_a_shared_id_is(voices, heard):
    corpus, pool = voices
    same = corpus.filter(style="squeaky")[:1]
    other = pool.filter(style="squeaky")[:1].with_columns(id=corpus["id"][-1:])
    result = fairhear.rebalance(
        corpus, cohort=SQUEAKY, share=0.9, pool=pl.concat([same, other]), teacher="t"
    )
    assert result.pool.ledger.counts() == {"already in the corpus": 1}
    assert result.table["id"][-1] == corpus["id"][-1] + "-pool"


def test_the_teacher_must_beat_the_baseline_before_the_pool_is_touched(voices, heard, tmp_path):
    corpus, pool = voices
    out = tmp_path / "out.csv"

    def checked(references, baseline):
        check = corpus.with_columns(text=references, hypothesis=baseline)
        options = {"pool": pool, "teacher": "t", "check": check, "out": out}
        return fairhear.rebalance(corpus, cohort=SQUEAKY, share="35%", **options)

    text, squeaky = pl.col("text"), pl.col("style") == "squeaky"
    result = checked(text + " now", baseline=text + " now")
    assert (result.passed, result.check.has_lower_wer) == (False, False)
    result = checked(pl.when(squeaky).then(text + " now").otherwise(text), baseline=pl.lit("a"))
    assert (result.passed, result.check.has_lower_wer) == (False, True)
    assert (heard, out.exists()) == (set(corpus["id"]), False)
    result = checked(text, baseline=pl.when(squeaky).then(pl.lit("a")).otherwise(text + " now"))
    assert (result.to_dict()["check"]["passed"], out.exists()) == (True, True)


def test_a_column_choice_need_only_fit_one_of_the_corpora():
    corpus, pool = CORPUS.rename({"text": "said"}), POOL.rename({"hypothesis": "guess"})
    options = {"cohort": CHILD, "share": "9%", "pool": pool}
    assert fairhear.rebalance(corpus, column=["text=said", "hypothesis=guess"], **options).reached
    with pytest.raises(InputError, match="text=sayd"):
        fairhear.rebalance(corpus, column=["text=sayd"], **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"share": None}, "either --share"),
        ({"share": "100%"}, "up to 99%"),
        ({"share": 9}, "like 20%"),
        ({"cohort": "age > 100"}, "none to repeat"),
        ({"teacher": "t"}, "without --pool"),
        ({"pool": POOL.drop("hypothesis")}, "never taken for a teacher's"),
        ({"pool": POOL.filter(age=30)}, "None of the pool's"),
        ({"corpus": CORPUS.drop("duration")}, "Shares are of hours"),
        ({"corpus": CORPUS.drop("text")}, "no transcripts"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(options, message):
    with pytest.raises(InputError, match=message):
        fairhear.rebalance(**{"corpus": CORPUS, "cohort": CHILD, "share": "9%", **options})


def test_the_command_writes_a_manifest_and_never_over_the_pool(tmp_path):
    CORPUS.write_csv(tmp_path / "a.csv")
    POOL.write_csv(tmp_path / "pool.csv")
    words = ["rebalance", "a.csv", "--cohort", CHILD, "--share", "9%", "--pool", "pool.csv"]
    done = run_cli(*words, "--out", "b.jsonl", cwd=tmp_path)
    assert done.stdout.startswith("age <= 8 goes from 4.8% to 9.")
    printed = json.loads(run_cli(*words, "--out", "b.jsonl", "--json", cwd=tmp_path).stdout)
    assert printed["share"] == pytest.approx(share_of(fairhear.read(tmp_path / "b.jsonl")))
    assert run_cli(*words, "--out", "pool.csv", cwd=tmp_path).returncode == 2


@pytest.mark.slow
def test_whisper_as_the_teacher(voices):
    corpus, pool = voices
    clear = pool.filter(pl.col("style") != "squeaky")[:5]
    result = fairhear.rebalance(
        corpus,
        cohort=SQUEAKY,
        hours=1,
        pool=clear.with_columns(text=pl.lit("secret")),
        anyone=True,
        teacher="openai/whisper-tiny",
    )
    added = result.table.filter(text_source="model")
    assert added.height >= 3
    assert added["text"].str.contains("^[a-z' ]+$").all()
    score = fairhear.score(clear, hyp=added.select("id", hypothesis="text"), missing="skip")
    assert score.wer < 0.7


def test_a_pools_costs_are_not_taken_for_confidences():
    costs = POOL.with_columns(-pl.col("confidence").log())
    with pytest.raises(InputError, match="-log p"):
        fairhear.rebalance(CORPUS, cohort=CHILD, share="10%", pool=costs)
