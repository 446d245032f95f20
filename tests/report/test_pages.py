import os
import re
import shutil
import subprocess
from base64 import b64decode
from html.parser import HTMLParser

import polars as pl
import pytest
from simulated import corpus, harder, speakers, with_voices
from support import SYNTHETIC

import fairhear

HOSTILE = "<script>document.title='run'</script> $x^ =1+1"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def table():
    people = speakers(60, accent=[HOSTILE, "US", "US"] * 20)
    rows = corpus(with_voices(harder(people, pl.col("accent") == HOSTILE, 2), informative=True))
    secret = (
        pl.when(pl.col("speaker") == "who0000")
        .then(pl.lit(" rumpelstiltskin"))
        .otherwise(pl.lit(""))
    )
    return rows.with_columns(
        text=pl.when(pl.int_range(pl.len()) != 20).then(pl.col("text") + secret),
        audio=pl.lit(str(SYNTHETIC / "audio" / "synthetic00-0.opus")),
    )


def report(table, folder, **options):
    fairhear.audit(table, out=folder, **options)
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options",
    [
        {"where": "speaker <> 'who0059'", "adjust": "speaker"},
        {"by": ["speaker", "accent"]},
        {"cohort": "speaker IN ('who0000', 'who0003', 'who0006', 'who0009', 'who0012')"},
        {"column": {"speaker": ""}, "by": "accent"},
    ],
)
def test_by_default_a_report_holds_no_id_sentence_or_voice(table, tmp_path, options):
    html = report(table, tmp_path, **options)
    pictures = "".join(b64decode(data).decode() for data in re.findall('base64,([^"]*)', html))
    for private in ("who00", "one two three", "rumpelstiltskin", "<audio", str(tmp_path)):
        assert private not in html + pictures
    assert "not transcribed" in html


def test_settings_are_plain_values_in_python_and_on_the_page(tmp_path):
    result = fairhear.audit(corpus(speakers(6)), wake_word="alexa", out=tmp_path)
    assert result.settings == result.to_dict()["settings"]
    assert "wake words: alexa" in (tmp_path / "report.html").read_text()


def test_a_report_is_one_file_and_labels_stay_text(table, tmp_path):
    page = Page(report(table, tmp_path, examples=True))
    assert "script" not in page.tags
    assert f"accent={HOSTILE}" in page.text
    assert all(address.startswith("data:") for address in page.addresses)
    assert {"audio", "del", "ins", "img"} <= set(page.tags)


def test_a_report_without_references_or_cohorts_is_written(table, tmp_path):
    assert "less confident" in report(table.drop("text"), tmp_path / "unsure")
    assert "No cohorts were compared" in report(
        table["id", "text", "hypothesis"], tmp_path / "bare"
    )


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
def test_chromium_shows_every_picture_and_can_play_every_clip(table, tmp_path):
    report(table, tmp_path, examples=True)
    (tmp_path / "check.html").write_text(
        """<iframe src="report.html" width="1100" height="4000"></iframe><script>
        onload = () => setTimeout(() => {
          const page = frames[0].document, all = (tag) => [...page.querySelectorAll(tag)];
          document.title = [
            page.title, all("img").filter((img) => img.naturalWidth).length,
            all("audio").every((clip) => !clip.error && clip.canPlayType("audio/mpeg")),
            all("circle").filter((dot) => dot.getBBox().x > 0).length,
            page.documentElement.scrollWidth <= 1100,
          ].join();
        }, 2000)</script>"""
    )
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--dump-dom"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files"]
    flags += ["--virtual-time-budget=10000", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *flags, (tmp_path / "check.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "<title>fairhear audit,2,true,3,true</title>" in shown.stdout
