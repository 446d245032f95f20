import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from simulated import corpus, harder, speakers
from support import CORPORA, needs_corpora, run_cli

import fairhear
from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.units import Units
from fairhear.commands.rank.order import Contest, pairs_of
from fairhear.commands.rank.report import summarise

ACCENT = pl.col("accent")
PEOPLE = speakers(45, accent=["hard", "plain", "<b>odd"] * 15)
HARD = harder(PEOPLE, ACCENT == "hard", 2)
REFERENCES = corpus(PEOPLE, each=20).drop("hypothesis", "confidence")


def system(people, seed, factor=1):
    return corpus(harder(people, pl.lit(True), factor), each=20, seed=seed)["id", "hypothesis"]


@pytest.fixture(scope="module")
def systems():
    """`niche` is bad for plain speech and very good for the odd accent."""
    niche = harder(harder(HARD, ACCENT == "<b>odd", 0.2), ACCENT == "plain", 1.5)
    return {
        "poor": system(HARD, 1, 1.6),
        "good": system(HARD, 2, 0.7),
        "twin": system(HARD, 2, 0.7),
        "niche": system(harder(niche, ACCENT == "hard", 1.2), 3),
    }


@pytest.fixture(scope="module")
def ranked(systems, tmp_path_factory):
    return fairhear.rank(REFERENCES, hyp=systems, out=tmp_path_factory.mktemp("rank"))


def by_name(items, key="name"):
    return {item[key]: item for item in items}


def test_the_order_has_ties_and_each_wer_is_that_of_score(ranked, systems):
    found = ranked.to_dict()["systems"]
    assert [(each["name"], each["rank_range"], each["tied_with"]) for each in found] == [
        ("good", [1, 2], ["twin"]),
        ("twin", [1, 2], ["good"]),
        ("niche", [3, 3], []),
        ("poor", [4, 4], []),
    ]
    for each in found:
        assert each["wer"] == fairhear.score(REFERENCES, hyp=systems[each["name"]]).wer
        assert each["worst_cohort"]["name"] == "accent=hard"


def test_a_systems_cohorts_are_those_of_its_audit(ranked, systems):
    audited = by_name(fairhear.audit(REFERENCES, hyp=systems["niche"]).to_dict()["cohorts"])
    for cell in by_name(ranked.to_dict()["systems"])["niche"]["cohorts"]:
        theirs = audited[cell["name"]]
        assert all(cell[key] == theirs[key] for key in ("wer", "gap", "gap_interval", "speakers"))


def test_shared_cohorts_have_an_audits_keys_and_the_mean_wer(ranked, systems):
    found = ranked.to_dict()
    audited = fairhear.audit(REFERENCES, hyp=systems["good"]).to_dict()["cohorts"][0]
    first = found["shared"][0]
    assert first.keys() == audited.keys()
    assert (first["name"], first["verdict"], first["speakers"]) == ("accent=hard", "worse", 15)
    assert first["wer"] == pytest.approx(
        np.mean([s["cohorts"][0]["wer"] for s in found["systems"]])
    )
    assert found["worse_in_all"] == ["accent=hard"]


def test_one_systems_gap_is_not_said_to_be_everyones():
    hyp = {"fair": system(PEOPLE, 1), "unfair": system(harder(PEOPLE, ACCENT == "hard", 4), 2)}
    found = fairhear.rank(REFERENCES, hyp=hyp)
    assert (found.shared[0].verdict, found.worse_in_all) == ("worse", [])
    assert [each.cohorts[0].verdict for each in found.systems] == ["no evidence", "worse"]


def test_each_cohort_has_its_own_best(ranked, capsys):
    best = by_name(ranked.to_dict()["best"], "cohort")
    assert (best["accent=<b>odd"]["system"], best["accent=<b>odd"]["tied_with"]) == ("niche", [])
    assert (best["accent=hard"]["system"], best["accent=hard"]["tied_with"]) == ("good", ["twin"])
    ranked.summarise()
    assert "For accent=<b>odd, niche is better than good" in capsys.readouterr().out


def test_the_folder_has_all_that_the_figures_came_from(ranked, systems):
    out = ranked.out
    rows = pl.read_parquet(f"{out}/utterances.parquet").filter(system="poor")
    assert rows["id", "hypothesis"].equals(systems["poor"])
    assert rows["text", "accent"].equals(REFERENCES["text", "accent"])
    assert rows["errors"].sum() == ranked.systems[-1].errors
    page = Path(out, "report.html").read_text()
    assert ("&lt;b&gt;odd" in page, "<b>odd" in page, "who00" in page) == (True, False, False)
    labelled = fairhear.label(REFERENCES, cohort=f"{out}/{ranked.shared[0].file}").table
    assert labelled.filter("in_cohort")["accent"].unique().to_list() == ["hard"]


def test_releases_show_who_was_left_behind(tmp_path, capsys):
    last = harder(harder(PEOPLE, pl.lit(True), 0.4), ACCENT == "hard", 3)
    hyp = {"v1": system(PEOPLE, 1, 1.2), "v2": system(PEOPLE, 2, 0.6), "v3": system(last, 3)}
    found = fairhear.rank(REFERENCES, hyp=hyp, releases=True, out=tmp_path)
    trends = by_name(found.to_dict()["trends"])
    hard = trends["accent=hard"]
    assert (trends["everyone"]["verdict"], hard["verdict"]) == ("improved", "no evidence")
    assert [step["verdict"] for step in hard["steps"]] == ["improved", "worsened"]
    assert hard["gap_trend"] == "widened"
    assert hard["change"] == pytest.approx(hard["wers"][2] / hard["wers"][0] - 1)
    found.summarise()
    assert "For accent=hard, errors rose by" in capsys.readouterr().out


def test_equal_systems_are_seldom_separated():
    random, people = np.random.default_rng(0), 20
    table = pl.DataFrame({"id": map(str, range(people)), "speaker": map(hex, range(people))})
    units, everyone, separated = Units.of(table), np.ones(people, bool), 0
    for _ in range(150):
        words = random.integers(50, 3000, people)
        rates = 0.15 * random.lognormal(0, 0.5, people) * random.lognormal(0, 0.2, (6, people))
        errors = random.poisson(rates * words).astype(float)
        measures = {str(n): Measure(units, e, words * 1.0, everyone) for n, e in enumerate(errors)}
        separated += any(pair.separated for pair in pairs_of(Contest(measures, everyone)))
    assert separated / 150 <= 0.05


def test_nothing_is_separated_without_speakers_or_on_two_calls(systems):
    call = pl.format("call-{}", pl.col("speaker").str.tail(1).cast(int) % 2)
    for table in (REFERENCES.drop("speaker"), REFERENCES.with_columns(recording_id=call)):
        found = fairhear.rank(table, hyp=systems, by="accent", releases=True)
        assert {each.rank_range for each in found.systems} == {(1, 4)}
        assert all(len(each.tied_with) == 3 for each in found.best)
        assert "to tell any apart" in found._repr_html_()


def test_an_order_that_turns_on_runaways_says_so():
    is_first = pl.int_range(pl.len()) % 20 == 0
    looping = pl.when(is_first).then(pl.lit("la " * 60)).otherwise("hypothesis").alias("hypothesis")
    hyp = {"steady": system(PEOPLE, 1), "loops": system(PEOPLE, 2, 0.2).with_columns(looping)}
    found = fairhear.rank(REFERENCES, hyp=hyp)
    assert found.systems[0].better_than == ("loops",)
    assert found.systems[1].runaway_share > 0.9
    assert "capped, loops is better than steady" in found.notes[0]


def test_an_order_that_turns_on_blanks_is_refused(tmp_path):
    blank = pl.when(pl.int_range(pl.len()) % 4 > 0).then("hypothesis").otherwise(pl.lit(""))
    system(PEOPLE, 1).write_csv(tmp_path / "a.csv")
    system(PEOPLE, 1).with_columns(blank).write_csv(tmp_path / "b.csv")
    hyp = [tmp_path / "a.csv", tmp_path / "b.csv"]
    with pytest.raises(fairhear.InputError, match=r"a\.csv against b\.csv turns on 225 blank"):
        fairhear.rank(REFERENCES, hyp=hyp)
    assert fairhear.rank(REFERENCES, hyp=hyp, blank="silence").pairs[0].separated


def test_rows_that_one_system_lacks_are_left_out_for_all(systems, tmp_path):
    hyp = {"all": systems["good"], "some": systems["good"].join(
        REFERENCES.filter(ACCENT != "hard"), on="id", how="semi")}  # fmt: skip
    found = fairhear.rank(REFERENCES, hyp=hyp, missing="skip", releases=True, out=tmp_path)
    assert found.systems[0].wer == found.systems[1].wer
    hard = by_name(found.to_dict()["shared"])["accent=hard"]
    assert (hard["wer"], hard["left_out"]) == (None, {"no hypothesis": 300})
    found.summarise()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hyp": [REFERENCES.select("id", hypothesis="text")]}, "two systems or more"),
        ({"by": "age"}, "no column 'age'"),
        ({"cohort": "accent = 'welsh'"}, "cohort"),
    ],
)
def test_bad_input_is_refused(systems, options, message):
    with pytest.raises(fairhear.InputError, match=message):
        fairhear.rank(REFERENCES, **{"hyp": systems} | options)


def test_nine_systems_and_24_accents_fit_two_screens(tmp_path):
    people = speakers(72, accent=[f"Some Long English {n}" for n in range(24)] * 3)
    columns = {f"vendor-{n}": corpus(people, 2, seed=n)["hypothesis"] for n in range(9)}
    table = corpus(people, 2).drop("hypothesis", "confidence").with_columns(**columns)
    table.write_parquet(tmp_path / "all.parquet")
    hyp = [word for name in columns for word in ("--hyp", name)]
    done = run_cli("rank", "all.parquet", *hyp, "--keywords", "k", cwd=tmp_path)
    assert (done.returncode, "no such file" in done.stderr) == (2, True)
    lines = run_cli("rank", "all.parquet", *hyp, cwd=tmp_path).stdout.splitlines()
    rows = [line for line in lines if line.startswith("Some Long English")]
    assert (len(rows), len(lines) <= 48, max(map(len, rows)) <= 80) == (24, True, True)
    saved = json.loads((tmp_path / "fairhear-rank" / "result.json").read_text())
    assert [len(each["cohorts"]) for each in saved["systems"]] == [24] * 9


@needs_corpora
def test_earnings_calls_rank_by_speaker_and_sector():
    calls = CORPORA / "earnings21"
    if not calls.is_dir():
        pytest.skip("the corpora lack Earnings-21")
    found = fairhear.rank(
        calls / "references",
        hyp=[calls / name for name in ("microsoft", "amazon", "google")],
        speakers=calls / "calls.csv",
        by=["speaker", "sector"],
        normalize="lower",
    )
    assert [(each.name, each.errors) for each in found.systems] == [
        ("amazon", 31_310),
        ("google", 32_944),
        ("microsoft", 35_069),
    ]
    assert sum(cohort.name.startswith("speaker=") for cohort in found.shared) == 223


def test_the_summary_keeps_its_figures_apart_and_says_why_one_is_missing(ranked, capsys):
    summarise(ranked)
    assert not re.search(r"\d[+-]\d+%", capsys.readouterr().out)
    rows = pl.DataFrame({"speaker": list("abcdef"), "site": "x", "text": "a b", "one": "a b"})
    summarise(fairhear.rank(rows.with_columns(two=pl.lit("a")), hyp=["one", "two"], by="site"))
    assert "No cohort has anyone else" in capsys.readouterr().out
