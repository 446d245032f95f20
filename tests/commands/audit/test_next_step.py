import shlex
from pathlib import Path

import polars as pl
import pytest
from simulated import corpus, harder, speakers
from tone_speech import tone_corpus
from typer.testing import CliRunner

import fairhear
from fairhear.cli import build_app
from fairhear.corpus.formats.writer import write_corpus

LABEL = "it's $(odd); `very`"


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people = speakers(30, accent=[LABEL, "US"] * 15)
    return corpus(harder(people, pl.col("accent") != "US", 2.5))


def run(step):
    program, *words = shlex.split(step.command)
    done = CliRunner().invoke(build_app(words[0]), words)
    assert (program, done.exit_code) == ("fairhear", 0)
    return done.stdout


def test_a_tunable_model_leads_to_fix(tmp_path, monkeypatch, capsys):
    from tiny_models import save_model

    monkeypatch.chdir(tmp_path)
    model = save_model(tmp_path / "my model", "Wav2Vec2ForCTC")
    rows = tone_corpus(tmp_path / "audio", speakers=18, each=2)
    heard = fairhear.transcribe(rows, model=model).table["hypothesis"]
    is_young = pl.col("age") < 10
    rows.select(
        "id",
        "audio",
        talker="speaker",
        text=pl.when(is_young).then("text").otherwise(heard),
        voice=pl.when(is_young).then(pl.lit(LABEL)).otherwise(pl.lit("plain")),
    ).write_csv("-my corpus.csv")
    options = {"column": {"speaker": "talker"}, "where": "id != 'x'", "voices": False}
    result = fairhear.audit("-my corpus.csv", model=model, normalize="lower", seed=3, **options)
    result.summarise()
    words = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert words[:3] == ["fairhear", "fix", "./-my corpus.csv"]
    assert dict(zip(words[3::2], words[4::2], strict=True)) == {
        "--model": str(model),
        "--column": "speaker=talker",
        "--where": "id != 'x'",
        "--normalize": "lower",
        "--cohort": result.worse[0].name,
        "--out": "fairhear-fix",
    }
    named = fairhear.label("-my corpus.csv", cohort=result.worse[0].name).table
    assert named.filter("in_cohort")["voice"].unique().to_list() == [LABEL]


def test_transcripts_alone_lead_to_the_explorer(table, capsys):
    fairhear.audit(table, out="-a b").summarise()
    printed = capsys.readouterr().out
    assert shlex.split(printed.splitlines()[-1]) == ["fairhear", "explore", "./-a b"]
    assert printed.count("fairhear explore") == 1


def test_confidence_alone_leads_to_the_sheet(table):
    table.drop("text").write_csv("corpus.csv")
    step = fairhear.audit("corpus.csv", out="found").next_step
    sheet = fairhear.read("found/transcribe-next.xlsx").drop("text", strict=False)
    write_corpus(sheet.join(table["id", "text"], on="id"), Path("found/transcribe-next.xlsx"))
    assert run(step).startswith("The recogniser does worse for 1 cohort")


def test_there_is_none_without_a_finding_or_a_file(table):
    assert fairhear.audit(table).next_step is None
    corpus(speakers(30, accent=["a", "b"] * 15)).write_csv("even.csv")
    assert fairhear.audit("even.csv", out="found").next_step is None
