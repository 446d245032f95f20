import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from explored import ODD_ID, SCRIPT, YOUNG, as_ctm, links_in, recorded_corpus, two_systems
from simulated import corpus, harder, speakers
from support import ROOT, run_cli

import fairhear
from fairhear import InputError
from fairhear.commands.explore.clip import starts_of

LISTS = {"/", "/clips", "/clip", "/export"}
SCORED, HEARD = {"/speakers", "/words", "/confusions"}, {"/sound.wav", "/sound.png"}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return recorded_corpus(tmp_path_factory.mktemp("audio"), speakers=12)


def test_every_link_of_an_audit_leads_somewhere(visit, folder):
    assert visit(folder).crawl() >= LISTS | SCORED | HEARD


@pytest.mark.parametrize("command", ["compare", "rank"])
def test_two_systems_show_what_got_better_and_what_broke(visit, rows, tmp_path, command):
    getattr(fairhear, command)(rows, hyp=two_systems(rows), cohort=YOUNG, out=tmp_path)
    visitor = visit(tmp_path)
    assert visitor.crawl(1) >= LISTS | SCORED | HEARD | {"/changes"}
    page = visitor.read("/changes", system="new", against="old")
    assert "Got better 8 clips 8 errors fewer" in page and "Broke 16 clips 16 errors more" in page
    assert re.search("Words that got better .* red 16 0 Words that broke .* blue 0 24", page)
    in_cork = set(rows.filter(town="Cork")["id"])
    assert set(visitor.clips(system="new", broke="blue")) == in_cork
    assert set(visitor.clips(system="old", righted="blue")) == in_cork
    assert visitor.clips(system="new", failure="loops") == []
    assert "<circle" in visitor.page("/speakers")


@pytest.mark.parametrize(
    ("without", "paths"),
    [
        (["audio", "offset"], LISTS | SCORED),
        (["text"], LISTS | HEARD | {"/speakers"}),
        (["text", "hypothesis", "audio", "offset"], LISTS | {"/speakers"}),
        (["speaker", "embedding"], LISTS | HEARD | {"/words", "/confusions"}),
    ],
    ids=["no audio", "no references", "confidence alone", "no speakers"],
)
def test_an_audit_opens_whatever_its_corpus_lacks(visit, rows, tmp_path, without, paths):
    sure = rows.with_columns(confidence=0.5 + pl.col("age") / 100 + pl.col("offset") / 100)
    fairhear.audit(sure.drop(without), voices=False, out=tmp_path)
    assert visit(tmp_path).crawl(1) - {"/review"} == paths


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ({"cohort": YOUNG}, pl.col("age") == 7),
        (
            {"cohort": "town=Cork", "where": "offset > 4"},
            pl.col("town").eq("Cork") & (pl.col("offset") > 4),
        ),
        ({"speaker": "s1"}, pl.col("speaker") == "s1"),
        ({"where": "wer >= 0.5"}, (pl.col("age") == 7) & (pl.col("offset") == 0)),
        ({"word": "Punk!"}, pl.col("offset") == 0),
        ({"word": "ros"}, pl.lit(False)),
        ({"word": "(.*"}, pl.lit(False)),
        ({"missed": "red"}, pl.col("age") == 7),
        ({"confusion": "pink punk"}, pl.col("offset") == 0),
        ({"confusion": "pink "}, pl.lit(False)),
        (
            {"failure": "any error", "where": "age > 8"},
            (pl.col("age") > 8) & (pl.col("offset") == 0),
        ),
        ({"failure": "left out"}, pl.lit(False)),
    ],
    ids=str,
)
def test_a_filter_lists_its_clips_and_their_wer(visit, audit, query, wanted):
    table = pl.read_parquet(audit[1] / "utterances.parquet").filter(wanted)
    visitor = visit(audit[1])
    assert sorted(visitor.clips(**query)) == sorted(table["id"])
    if table.height:
        wer, page = table["errors"].sum() / table["words"].sum(), visitor.read("/clips", **query)
        low, high = re.search(rf"These {wer:.1%} WER 95% interval (\S+)% to (\S+)%", page).groups()
        assert float(low) < 100 * wer < float(high) and "Exploratory" in page


@pytest.mark.parametrize(
    ("column", "sign", "value", "count"),
    [
        ("town", "=", "St. John's", 72),
        ("town", "contains", "john'", 72),
        ("town", "=", "x' OR '1'='1", 0),
        ("town", "contains", "C_rk", 0),
        ("note", "contains", "%", 0),
        ("wer", ">", "30%", 12),
        ("note", "is unknown", "", 143),
        ("id", "=", ODD_ID, 1),
        ("input_errors", "<>", "other", 144),
    ],
)
def test_the_forms_fields_stay_text(visit, audit, column, sign, value, count):
    visitor = visit(audit[1])
    address = visitor.ask("/filter", column=column, sign=sign, value=value).headers["Location"]
    assert f"<small>{count} clip" in visitor.follow(address).data.decode()


def test_dates_lists_and_columns_with_the_explorers_own_names_filter(visit, rows, tmp_path):
    table = rows.with_columns(
        day=pl.date(2020, 1, pl.col("age")),
        tags=pl.concat_list("town", pl.lit("read")),
        change=pl.lit("none"),
        failure=pl.col("town"),
    )
    fairhear.audit(table, by="failure", voices=False, out=tmp_path)
    visitor = visit(tmp_path)
    assert visitor.crawl(1) >= LISTS and len(visitor.clips(cohort="failure=Cork")) == 24
    for column, sign, value, count in [("day", "<", "2020-01-08", 16), ("tags", "=", "Cork", 24)]:
        address = visitor.ask("/filter", column=column, sign=sign, value=value).headers["Location"]
        assert f"<small>{count} clip" in visitor.follow(address).data.decode()
    assert "holds dates" in visitor.read("/filter", 400, column="day", sign="<", value="2021")


def test_a_cohort_from_a_search_opens_with_the_figures_of_the_finding(visit, tmp_path):
    people = speakers(120, age=list(range(5, 65)) * 2, town=["a"] * 60 + ["b"] * 60)
    table = corpus(harder(people, (pl.col("age") < 30) & (pl.col("town") == "a"), 3))
    found = fairhear.audit(table, out=tmp_path).cohorts
    visitor, whole = visit(tmp_path), {each.name for each in found if not each.held_out}
    held_out = [each for each in found if each.held_out and each.name not in whole]
    assert held_out
    for cohort in held_out:
        page = visitor.read("/clips", cohort=cohort.name)
        assert f"These {cohort.wer:.1%} WER" in page and "on neither side" in page


@pytest.mark.parametrize(
    ("words", "timed", "starts"),
    [
        (list("今天天气"), {"今天": 0, "天气": 1}, [0, 0, 1, 1]),
        (["a", None, "twenty", "c"], {"A,": 0, "20": 1, "C.": 2}, [0, 0, 1, 2]),
    ],
)
def test_times_follow_words_that_the_scorer_wrote_otherwise(words, timed, starts):
    assert starts_of(words, pl.DataFrame({"word": list(timed), "start": timed.values()})) == starts


def test_a_subtitle_s_time_is_spread_over_its_words_and_rows(visit, rows, write, tmp_path):
    cue = write("s0.srt", "1\n00:00:00,000 --> 00:00:06,000\n" + "red green blue pink " * 2)
    fairhear.audit(rows.head(2).drop("hypothesis"), hyp=cue, out=tmp_path / "out")
    times = pl.read_parquet(tmp_path / "out/word-times.parquet")
    assert times.filter(id="s0-1", word="green")["start"].to_list() == [0.75]


def test_turns_without_offsets_get_no_times_from_their_recording(rows, tmp_path):
    turns = (
        rows.head(4).drop("hypothesis", "offset", "duration").with_columns(recording_id="speaker")
    )
    result = fairhear.audit(turns, hyp=as_ctm(rows.head(4), tmp_path / "a.ctm"), out=tmp_path)
    assert result.overall.errors == 5 and not (tmp_path / "word-times.parquet").exists()


def test_any_column_sorts_either_way_and_pages_miss_nothing(visit, audit):
    visitor = visit(audit[1])
    table = pl.read_parquet(audit[1] / "utterances.parquet")
    listed = [
        id_ for page in (1, 2, 3) for id_ in visitor.clips(sort="town", order="up", page=page)
    ]
    assert listed == table.sort("town", maintain_order=True)["id"].to_list()
    assert visitor.clips(sort="note")[0] == visitor.clips(sort="note", order="up")[0] == ODD_ID


def test_words_are_ranked_by_their_excess_over_everyone_else(visit, audit):
    visitor = visit(audit[1])
    assert "gap red 48 12 100.0% 0.0% 25.00 100.0% pink 12 12 25.0% 25.0% 0.00" in visitor.read(
        "/words", cohort=YOUNG
    )
    assert "gap red rose 48 12 100.0%" in visitor.read("/confusions", cohort=YOUNG)


def test_a_clip_is_its_segment_alone_and_its_words_have_their_times(visit, audit):
    visitor = visit(audit[1])
    samples, rate = soundfile.read(io.BytesIO(visitor.ask("/sound.wav", id="s3-2").data))
    assert len(samples) == 2 * rate and np.abs(np.fft.rfft(samples)).argmax() / 2 == 900
    assert visitor.ask("/sound.wav", id="s3-2", headers={"Range": "bytes=0-3"}).data == b"RIFF"
    page = visitor.page("/clip", id="s3-2")
    assert re.findall(r'data-from="([\d.]+)"', page) == ["0.0", "0.5", "1.0", "1.5"]


def test_markup_in_ids_labels_and_addresses_stays_text(visit, audit):
    visitor = visit(audit[1])
    pages = [visitor.page("/clip", id=ODD_ID), visitor.page("/clips", sort="note", word=SCRIPT)]
    pages += [visitor.page("/clips", sort="note"), visitor.page("/clips", 400, where=SCRIPT)]
    assert not any(SCRIPT in page or '<i>"' in page for page in pages)
    assert SCRIPT in visitor.read("/clip", id=ODD_ID)
    assert all(visitor.follow(each).status in (200, 302) for each in links_in(pages[0]))


@pytest.mark.parametrize(
    ("path", "query", "status", "message"),
    [
        ("/clips", {"where": "height > 2"}, 400, "names a column that is not there"),
        ("/clips", {"cohort": "nobody"}, 400, "no cohort nobody"),
        ("/clips", {"sort": "height"}, 400, "no column height"),
        ("/clips", {"system": "other"}, 400, "no system other"),
        ("/changes", {}, 400, "two systems"),
        ("/filter", {"column": "age", "sign": "<", "value": "old"}, 400, "holds numbers"),
        ("/clip", {"id": "absent"}, 404, "no such clip"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(visit, audit, path, query, status, message):
    assert message in visit(audit[1]).read(path, status, **query)


def test_audio_that_moved_or_lies_inside_the_corpus_is_found_through_it(visit, rows, tmp_path):
    fairhear.audit(rows.with_columns(audio="/gone" + pl.col("audio")), out=tmp_path / "out")
    assert "start the explorer with --corpus" in visit(tmp_path / "out").read("/clip", id="s0-0")
    fairhear.convert(rows.drop("embedding"), out=tmp_path / "clips", to="audiofolder")
    files = fairhear.read(tmp_path / "clips")
    inside = [{"bytes": Path(path).read_bytes(), "path": "x.wav"} for path in files["audio"]]
    for again in (rows, files["id", "text"].with_columns(audio=pl.Series(inside))):
        assert visit(tmp_path / "out", corpus=again).ask("/sound.wav", id="s0-0").status == 200
    with pytest.raises(InputError, match="other transcripts"):
        visit(tmp_path / "out", corpus=rows.with_columns(text=pl.lit("Else")))


@pytest.fixture
def released(tmp_path, monkeypatch):
    zipfile.ZipFile(ROOT / "tests/released/0.1.0/stored.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_released_audit_opens_and_gains_its_labels_from_the_corpus(visit, released):
    bare, whole = visit("audit"), visit("audit", corpus="calls.parquet")
    assert "Said" in bare.read("/words", cohort="voices=hardest 10%")
    assert "--corpus" in bare.read("/") and bare.crawl(1) >= LISTS | SCORED
    assert "--corpus" in bare.read("/export", 400, method="POST", form={"to": "csv"})
    assert whole.crawl(1) >= LISTS | SCORED
    stored = json.loads(Path("audit/result.json").read_text())["cohorts"]
    for cohort in (each for each in stored if not each["held_out"]):
        assert f"These {cohort['wer']:.1%} WER" in whole.read("/clips", cohort=cohort["name"])


def test_the_released_comparison_opens(visit, released):
    folder = shutil.copytree(ROOT / "tests/released/0.1.0/comparison", "comparison")
    stored = json.loads(Path(folder, "result.json").read_text())
    wers = f"{stored['candidates'][0]['wer']:.1%} {stored['baseline']['wer']:.1%}"
    for options in ({}, {"corpus": "calls.parquet"}):
        visitor = visit(folder, **options)
        assert wers in visitor.read("/") and visitor.crawl(1) >= LISTS | {"/changes"}


def test_the_released_values_open_with_their_suspects(visit, released):
    visitor = visit("values")
    assert visitor.crawl(1) >= LISTS | {"/review"}
    assert visitor.clips(review="suspects") == pl.read_csv("values/review.csv")["id"].to_list()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda folder: (folder / "result.json").unlink(), "There is no .*result.json"),
        (lambda folder: (folder / "result.json").write_text("{"), "cannot be read"),
        (lambda folder: (folder / "result.json").write_text('{"pdr": 1}'), "another command's"),
        (lambda folder: (folder / "utterances.parquet").write_text("x"), "cannot be read"),
        (lambda folder: (folder / "decisions.sqlite").write_text("x" * 200), "cannot be kept"),
        (
            lambda folder: (folder / "result.json").write_text('{"basis": 0, "format_version": 9}'),
            "newer fairhear",
        ),
    ],
)
def test_a_folder_that_is_not_whole_is_refused(visit, folder, change, message):
    change(folder)
    with pytest.raises(InputError, match=message):
        visit(folder)


def test_the_command_exits_2_without_results(tmp_path):
    done = run_cli("explore", tmp_path, "--no-browser")
    assert (done.returncode, done.stdout) == (2, "") and "audit, compare" in done.stderr
