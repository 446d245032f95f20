import inspect
import json
import os
import subprocess
import sys

import polars as pl
import pytest
from simulated import corpus, harder, speakers
from support import SYNTHETIC, WAV2VEC2, run_cli
from typer.main import get_command

import fairhear
from fairhear import commands
from fairhear.cli import build_app


@pytest.fixture
def file(tmp_path):
    people = speakers(40, accent=["[bold]Irish", "US"] * 20)
    corpus(harder(people, pl.col("accent") != "US", 2)).write_csv(tmp_path / "corpus.csv")
    return tmp_path / "corpus.csv"


@pytest.mark.parametrize("name", commands.NAMES)
def test_each_option_is_a_documented_keyword_of_the_function(name):
    flags = {each.name for each in get_command(build_app()).commands[name].params} - {"json"}
    function = getattr(fairhear, name)
    assert flags == set(inspect.signature(function).parameters)
    assert all(f"\n    {flag}: " in function.__doc__ for flag in flags)
    # Editors find the function only by this line.
    assert f"import {name} as {name}\n" in inspect.getsource(fairhear)


def test_help_loads_nothing_heavy():
    program = "import sys, fairhear.cli; fairhear.cli.build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"polars", "numpy", "numba", "torch"}.isdisjoint(loaded)


def test_the_summary_leads_with_the_finding(file, tmp_path):
    done = run_cli("audit", file, cwd=tmp_path)
    assert done.stdout.startswith(
        "The recogniser does worse for 1 cohort of speakers.\n  accent=[bold]Irish (20 speakers)"
    )
    assert (tmp_path / "fairhear-audit" / "report.html").is_file()


def test_a_terminal_that_lacks_a_character_still_gets_the_summary(tmp_path):
    corpus(speakers(12, accent=["粤", "US"] * 6)).write_csv(tmp_path / "corpus.csv")
    done = run_cli(
        "audit", "corpus.csv", cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, r"accent=\u7ca4" in done.stdout) == (0, True)


def test_json_is_the_functions_result_and_nothing_else(file, tmp_path, monkeypatch):
    printed = json.loads(run_cli("audit", file, "--json", "--out", tmp_path / "out").stdout)
    assert printed == json.loads((tmp_path / "out" / "result.json").read_text())
    monkeypatch.chdir(tmp_path)
    assert printed == fairhear.audit(file).to_dict()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus.csv", "out"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["audit", "--by", "age"], "no column 'age'"), (["value"], "has no audio")],
)
def test_bad_input_is_one_message_and_status_2(file, tmp_path, arguments, message):
    done = run_cli(*arguments, file, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_an_audit_of_transcripts_needs_no_torch(file, tmp_path):
    program = f"""
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
import fairhear, polars
table = fairhear.read({str(file)!r}).with_columns(audio=polars.lit("a.wav"))
result = fairhear.audit(table, out={str(tmp_path / "out")!r})
print(result.cohorts[0].verdict, result.notes[0])
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("worse Voices were not searched.")
    assert 'pip install "fairhear[models]"' in done.stdout


@pytest.mark.slow
def test_the_demo_finds_what_was_planted(tmp_path, monkeypatch):
    corpus_file = SYNTHETIC / "synthetic.csv"
    values = fairhear.value(corpus_file, out=tmp_path / "value")
    planted = (SYNTHETIC / "planted.txt").read_text().split()
    assert len(set(values.suspects["id"]).intersection(planted)) >= 5
    assert "synthetic0" not in (tmp_path / "value" / "report.html").read_text()

    monkeypatch.delattr("fairhear.models.inference.loaded")  # The audit shares the pass above.
    result = fairhear.audit(corpus_file, model=WAV2VEC2, out=tmp_path / "audit")
    worse = {cohort.source: cohort for cohort in result.cohorts if cohort.verdict == "worse"}
    assert worse["label"].name == "style=squeaky"
    traits = {trait.name: trait.effect for trait in worse["label"].description.traits}
    assert traits["pitch"] > 1 > -1 > traits["signal to noise"]
    by_voice = fairhear.label(corpus_file, cohort=tmp_path / "audit" / worse["voices"].file)
    assert by_voice.table.filter("in_cohort")["style"].unique().to_list() == ["squeaky"]
