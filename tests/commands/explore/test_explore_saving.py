import json
import subprocess
import sys

import polars as pl
import pytest
from explored import ODD_ID, YOUNG, Visitor, recorded_corpus, two_systems
from polars.testing import assert_frame_equal

import fairhear
from fairhear.corpus.formats.writer import FORMATS

MENDED = '=Röd, "green" <b>'


def decide_three(visitor):
    for decision in (("s0-0", "kept"), (ODD_ID, "mended", f" {MENDED}\n"), ("s0-1", "dropped")):
        assert visitor.decide(*decision).status == 303


def export(visitor, to, status=200):
    return visitor.read("/export", status, method="POST", form={"to": to})


def test_the_export_is_the_corpus_with_the_decisions_and_nothing_else(visit, audit, folder):
    before, visitor = audit[0].read_bytes(), visit(folder, corpus=audit[0])
    decide_three(visitor)
    assert "Kept 1 Mended 1 Dropped 1 Utterances to export 143" in export(visitor, "parquet")
    text = pl.when(id=ODD_ID).then(pl.lit(MENDED)).otherwise("text")
    wanted = fairhear.read(audit[0]).filter(pl.col("id") != "s0-1").with_columns(text=text)
    assert_frame_equal(fairhear.read(folder / "corrected/corpus.parquet"), wanted)

    assert "corpus-2.parquet" in export(visit(folder), "parquet")
    from_results = fairhear.read(folder / "corrected/corpus-2.parquet").drop("hypothesis")
    assert_frame_equal(from_results, wanted.drop("embedding"))
    assert audit[0].read_bytes() == before


@pytest.mark.parametrize("to", FORMATS)
def test_every_format_can_be_exported_and_read_back(visit, tmp_path, to):
    rows = recorded_corpus(tmp_path / "audio", speakers=2, each=2).filter(pl.col("id") != ODD_ID)
    fairhear.audit(rows, out=tmp_path / "out")
    visitor = visit(tmp_path / "out")
    visitor.decide("s0-0", "mended", "other words")
    visitor.decide("s0-1", "dropped")
    assert "Wrote 2 utterances" in export(visitor, to)
    (written,) = (tmp_path / "out/corrected").iterdir()
    assert sorted(fairhear.read(written)["text"]) == ["Red, green, blue, pink.", "other words"]


def test_a_decision_survives_a_kill(visit, folder):
    command = [sys.executable, "-m", "fairhear", "explore", folder, "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            decide_three(Visitor(process.stdout.readline().strip()))
        finally:
            process.kill()
    visitor = visit(folder)
    decided = [visitor.clips(review=action) for action in ("kept", "mended", "dropped")]
    assert decided == [["s0-0"], [ODD_ID], ["s0-1"]]


def test_a_decision_can_be_changed_or_undone_and_a_mend_needs_words(visit, folder):
    visitor = visit(folder)
    decide_three(visitor)
    visitor.decide("s0-1", "undo")
    visitor.decide(ODD_ID, "mended", "Red, green,  blue, pink.")
    assert visitor.decide("s0-0", "mended", " ").status == 400
    assert "Kept 2 Mended 0 Dropped 0" in visitor.read("/export")
    # The page of a mended clip shows the mend, and keeping it must not lose that.
    visitor.decide("s0-2", "mended", MENDED)
    visitor.decide("s0-2", "kept", MENDED)
    assert visitor.clips(review="mended") == ["s0-2"]


def test_a_mend_with_broken_markup_is_refused(visit, write, tmp_path):
    files = write("ref.trn", "{ red / read } it (a-1)\n"), write("hyp.trn", "red it (a-1)\n")
    fairhear.audit(files[0], hyp=files[1], out=tmp_path / "out")
    visitor = visit(tmp_path / "out")
    assert visitor.decide("a-1", "mended", "red { it").status == 400
    assert visitor.decide("a-1", "mended", "red { it / in }").status == 303


def test_the_export_keeps_the_speakers_names_and_a_flag_that_is_a_cohort(visit, tmp_path):
    rows = pl.select(id=pl.int_range(40).cast(pl.String), n=pl.int_range(40)).select(
        "id",
        speaker=(pl.col("n") % 2).cast(pl.String),
        text=pl.lit("a b"),
        hypothesis=pl.lit("a c"),
        recording_id=pl.format("call{}", pl.col("n") // 4),
        **{"is native": pl.col("n") < 20},
    )
    result = fairhear.audit(rows, cohort="is native", out=tmp_path)
    assert "speakers-by-recording" in result.to_dict()["note_codes"]
    export(visit(tmp_path), "parquet")
    written = pl.read_parquet(tmp_path / "corrected/corpus.parquet")
    assert_frame_equal(written, rows, check_column_order=False)


def test_a_decision_on_a_transcript_that_has_changed_since_is_not_applied(visit, audit, folder):
    decide_three(visit(folder))
    texts = pl.DataFrame({"id": ["s0-1", ODD_ID], "text": ["Mended elsewhere", MENDED]})
    corpus = pl.read_parquet(audit[0]).update(texts, on="id")
    fairhear.audit(corpus.with_columns(hypothesis=pl.lit("red")), voices=False, out=folder)
    page = visit(folder).read("/export")
    assert "Utterances to export 144" in page and "or gone since: s0-1." in page


def test_results_that_lack_rows_of_the_corpus_export_only_through_it(visit, tmp_path):
    rows = recorded_corpus(tmp_path / "audio", speakers=12)
    systems = two_systems(rows)
    systems["new"] = systems["new"].slice(1)
    fairhear.compare(rows, hyp=systems, missing="skip", out=tmp_path / "compared")
    fairhear.audit(rows, where="town = 'Cork'", out=tmp_path / "audited")
    for name in ("compared", "audited"):
        assert "--corpus" in export(visit(tmp_path / name), "csv", 400)
        assert "Wrote 48 utterances" in export(visit(tmp_path / name, corpus=rows), "csv")


@pytest.mark.parametrize(
    "query",
    [
        {"cohort": "voices=hardest 10%"},
        {"cohort": [YOUNG, "town=St. John's"]},
        {"cohort": "town=Cork", "where": "age > 8 OR offset > 4"},
        {"speaker": "s1", "where": "duration > 1"},
    ],
    ids=str,
)
def test_a_saved_filter_labels_the_corpus_and_knows_whom_it_was_found_on(
    visit, audit, folder, query
):
    visitor = visit(folder)
    visitor.page("/cohort", method="POST", **query)
    (file,) = (folder / "saved-cohorts").iterdir()
    assert len(json.loads(file.read_text())["found_on"]) == 36
    inside = fairhear.label(audit[0], cohort=file).table.filter("in_cohort")["id"]
    assert len(inside) and "--cohort" in visitor.read("/cohort", method="POST", **query)
    assert len(list(file.parent.iterdir())) == 2
    if "voices" not in str(query):
        listed = {id_ for page in (1, 2) for id_ in visitor.clips(page=page, **query)}
        assert set(inside) == listed


@pytest.mark.parametrize(
    "query",
    [
        {"failure": "any error"},
        {"where": "wer > 0.2"},
        {"where": "errors > 0"},
        {"where": "hypothesis LIKE '%rose%'"},
    ],
)
def test_a_filter_on_the_outcome_is_no_cohort(visit, folder, query):
    assert "label new speech" in visit(folder).read("/cohort", 400, method="POST", **query)
    assert not (folder / "saved-cohorts").exists()
