import re
from html.parser import HTMLParser

import polars as pl
import pytest
from simulated import corpus, harder, speakers

import fairhear
from fairhear.commands.transcribe.result import Transcription
from fairhear.ledger import Ledger

HOSTILE = "<img/src=x>[bold]&amp;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += f"{data} "


def result_of(command, folder):
    people = speakers(40, accent=[HOSTILE, "US"] * 20)
    table = corpus(harder(people, pl.col("accent") != "US", 2))
    condition = f"accent = '{HOSTILE}'"
    twice = table.unpivot(["text", "hypothesis"], index=["id", "speaker", "accent"])
    twice = twice.rename({"variable": "transcriber", "value": "text"})
    return {
        "audit": lambda: fairhear.audit(table),
        "score": lambda: fairhear.score([HOSTILE], hyp=["a"], normalize="none", alignments=True),
        "agreement": lambda: fairhear.agreement(twice, cohort=condition),
        "label": lambda: fairhear.label(table, cohort=condition),
        "convert": lambda: fairhear.convert(table, out=folder / f"{HOSTILE}.csv"),
        "transcribe": lambda: Transcription(
            table, None, None, ledger=Ledger.of(pl.Series([HOSTILE]), "lost")
        ),
    }[command]()


@pytest.mark.parametrize(
    "command", ["audit", "score", "agreement", "label", "convert", "transcribe"]
)
def test_a_result_shows_its_summary_with_users_text_as_text(command, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    result = result_of(command, tmp_path)
    page = Page(result._repr_html_())
    assert not capsys.readouterr().out
    result.summarise()
    assert page.text.split() == capsys.readouterr().out.split()
    assert HOSTILE in page.text
    assert page.tags <= {"div", "pre", "table", "thead", "tr", "th", "td"}
    assert ("table" in page.tags) == (command == "audit")


def test_a_long_summary_keeps_its_start_and_its_end():
    text = Page(fairhear.score(["a"] * 500, hyp=["b"] * 500, alignments=True)._repr_html_()).text
    assert re.fullmatch(r"1: 1 error.*more lines.*WER 100\.00%.*", text, re.DOTALL)
    assert text.count("\n") < 150
