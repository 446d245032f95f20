"""`fairhear.score` and `fairhear score`, from lists and files to results and files."""

import json
import re
import subprocess
import sys

import jiwer
import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import CORPORA, needs_corpora, run_cli
from typer.testing import CliRunner
from whisper_normalizer.english import EnglishTextNormalizer

import fairhear
from fairhear import InputError
from fairhear.cli import build_app


@pytest.fixture
def files(tmp_path):
    corpus, hyp = tmp_path / "test.csv", tmp_path / "hyp.csv"
    corpus.write_text("id,speaker,text\n007,ann,Gate 47.\n7,bob,open [bold] the door\n")
    hyp.write_text("id,hypothesis\n7,open a door\n007,gate forty seven\n")
    return corpus, hyp


@pytest.mark.parametrize("kind", [list, tuple, np.array, pl.Series, pd.Series])
def test_two_lists_pair_by_position(kind):
    score = fairhear.score(kind(["open the door", "yes"]), hyp=kind(["open a door", "yes"]))
    assert score.table.select("id", "errors").rows() == [("1", 1), ("2", 0)]
    assert (score.wer, score.notes) == (0.25, ())


def test_gaps_in_lists():
    assert fairhear.score(["a", "b"], hyp=[None, "b"], missing="empty").deletions == 1
    assert len(fairhear.score(["a", "b"], hyp=[None, "b"], missing="skip").ledger) == 1
    assert fairhear.score(pd.Series([None, "b"]), hyp=["a", "b"]).utterances == 1
    with pytest.raises(InputError, match="no hypothesis: 1"):
        fairhear.score(["a", "b"], hyp=[None, "b"])


def test_words_that_happen_to_name_files_are_still_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("yes", "no"):
        (tmp_path / name).mkdir()
    assert fairhear.score(["yes", "no"], hyp=["yes", "go"]).wer == 0.5


@pytest.mark.parametrize(
    ("corpus", "hyp"), [("ab", "ac"), (["a", "b"], "ab"), ("ab", ["a", "b"]), ("a b " * 999, "a")]
)
def test_a_bare_string_is_never_characters(corpus, hyp):
    with pytest.raises(TypeError, match="give two lists") as caught:
        fairhear.score(corpus, hyp=hyp)
    assert isinstance(caught.value, InputError)


def test_lists_that_cannot_be_paired(files):
    with pytest.raises(InputError, match="2 references but 1"):
        fairhear.score(["a", "b"], hyp=["a"])
    with pytest.raises(InputError, match="never by position"):
        fairhear.score(files[0], hyp=["a", "b"])
    for bad in (["a", 5], [["a"], ["b"]]):
        with pytest.raises((InputError, TypeError)):
            fairhear.score(bad, hyp=["a", "b"])


def test_lists_of_paths_are_corpora(files):
    assert fairhear.score([str(files[0])], hyp=[str(files[1])]).words == 6
    for corpus, hyp in (([str(files[0])], ["typo"]), (["typo.csv"], ["typo.jsonl"])):
        with pytest.raises(InputError, match="no such file"):
            fairhear.score(corpus, hyp=hyp)


def test_the_json_is_the_functions_result(files):
    done = run_cli("score", files[0], "--hyp", files[1], "--json", "--confusions", "3")
    assert json.loads(done.stdout) == fairhear.score(files[0], hyp=files[1], confusions=3).to_dict()
    assert json.loads(done.stdout)["wer"] == 1 / 6


def test_the_summary_shows_text_as_text(files):
    arguments = ["score", files[0], "--hyp", files[1], "--normalize", "none", "--alignments"]
    output = CliRunner().invoke(build_app(), [*map(str, arguments), "--confusions", "9"]).stdout
    assert "WER 83.33%  5 errors in 6 words: 3 substitutions, 1 deletion, 1 insertion" in output
    assert "  ref open [bold] the door\n  hyp open *      a   door\n           D      S\n" in output
    assert re.search(r"1  deletion +\[bold\]", output)


def test_bad_input_exits_with_2_and_one_line(files):
    done = CliRunner().invoke(build_app(), ["score", str(files[0])])
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "--hyp" in done.stderr


def test_out_is_a_folder_a_table_or_json(files, tmp_path):
    corpus, hyp = files
    for _ in range(2):
        score = fairhear.score(corpus, hyp=hyp, alignments=True, out=tmp_path / "out")
    assert json.loads((tmp_path / "out" / "result.json").read_text()) == score.to_dict()
    rows = pl.read_parquet(tmp_path / "out" / "utterances.parquet")
    assert rows.select("id", "errors", "character_errors").rows() == [("007", 0, 0), ("7", 1, 3)]
    for name in ("rows.csv", "rows.jsonl", "rows.xlsx"):
        fairhear.score(corpus, hyp=hyp, alignments=True, out=tmp_path / name)
        assert fairhear.read(tmp_path / name)["errors"].to_list() == [0, 1]
    fairhear.score(corpus, hyp=hyp, out=tmp_path / "one.json")
    assert json.loads((tmp_path / "one.json").read_text())["errors"] == 1
    with pytest.raises(InputError, match="overwrite the input"):
        fairhear.score(corpus, hyp=hyp, out=hyp)
    with pytest.raises(InputError, match="no known format"):
        fairhear.score(corpus, hyp=hyp, out=tmp_path / "result.txt")


def test_scoring_imports_no_torch():
    code = "import sys, fairhear; fairhear.score(['1 a'], hyp=['b']).cer; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"torch", "transformers"} & set(done.stdout.split())


@needs_corpora
@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("csrnab.ref", "csrnab.hyp", (1406, 131, 12, 26)),
        ("lvc_ref.stm", "lvc_hyp.ctm", (1779, 540, 226, 171)),
    ],
)
def test_sclites_own_answers(reference, hypothesis, expected):
    folder = CORPORA / "sclite"
    score = fairhear.score(
        folder / reference, hyp=folder / hypothesis, normalize="lower", costs="sclite"
    )
    assert (score.words, score.substitutions, score.deletions, score.insertions) == expected


@needs_corpora
def test_edaccs_published_rates():
    score = fairhear.score(
        CORPORA / "edacc" / "parakeet-tdt-0.6b-v3.jsonl.gz",
        column={"text": "ref_raw", "hypothesis": "hyp_raw"},
        normalize="whisper",
    )
    rates = score.table.group_by("accent").agg(100 * pl.sum("errors") / pl.sum("words"))
    published = {
        "Indian English": 8.5,
        "Irish English": 10.4,
        "Mainstream US English": 12.9,
        "Spanish": 16.6,
        "Nigerian English": 17.3,
        "Jamaican English": 18.8,
        "Vietnamese": 22.2,
    }
    found = {accent: rate for accent, rate in rates.iter_rows() if accent in published}
    assert found == pytest.approx(published, abs=0.35)
    # The widest difference is not in the scoring: jiwer agrees exactly.
    normalize = EnglishTextNormalizer()
    spanish = score.table.filter(accent="Spanish")
    sides = ([normalize(text) for text in spanish[side]] for side in ("text", "hypothesis"))
    assert found["Spanish"] == pytest.approx(100 * jiwer.wer(*sides))
