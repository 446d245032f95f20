"""What people do in the explorer, in headless Chromium."""

import shutil
from urllib.parse import urlsplit

import polars as pl
import pytest
from explored import ODD_ID, YOUNG
from playwright.sync_api import expect, sync_playwright
from support import SYNTHETIC
from tiny_models import save_model

import fairhear

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-quic", "--autoplay-policy=no-user-gesture-required"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def page(browser):
    """Any error in a script, and any request to another host, fails the test."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on(
        "request", lambda r: urlsplit(r.url).hostname in ("127.0.0.1", None) or faults.append(r)
    )
    yield page
    page.context.close()
    assert not faults


def address(visitor):
    return f"{visitor.root}/?token={visitor.token}"


def heading(page, text):
    expect(page.locator("h1")).to_have_text(text)
    page.wait_for_load_state()


def played(page):
    """The first stretch that has been played, in seconds, once the playing has stopped."""
    audio = page.locator("#audio")
    while not audio.evaluate("audio => audio.played.length && audio.paused"):
        assert audio.evaluate("audio => audio.error") is None
        page.wait_for_timeout(50)
    return audio.evaluate("audio => [audio.played.start(0), audio.played.end(0)]")


def test_three_clicks_lead_to_a_clip_that_plays_from_a_word_and_the_trail_back(page, visit, folder):
    page.goto(address(visit(folder)))
    page.get_by_role("link", name=YOUNG, exact=True).click()
    page.get_by_role("cell").get_by_role("link", name="s3", exact=True).click()
    page.get_by_role("link", name="s3-2").click()
    heading(page, "s3-2")
    assert page.locator(".substitution").inner_text().split() == ["red", "rose"]
    assert page.locator("#sound img").evaluate("picture => picture.naturalWidth")
    page.locator(".steps .correct").last.click()
    assert played(page) == pytest.approx([1.5, 2], abs=0.05)

    page.keyboard.press("ArrowRight")
    heading(page, "s3-3")
    page.get_by_role("link", name="speaker s3").click()
    heading(page, f"Clips: {YOUNG}, speaker s3")
    page.get_by_role("link", name=YOUNG, exact=True).click()
    heading(page, f"Speakers: {YOUNG}")


def test_filters_add_up_come_off_and_can_be_saved(page, visit, folder):
    page.goto(address(visit(folder)))
    page.get_by_role("link", name="Clips").click()
    page.get_by_label("Column").select_option("town")
    assert page.locator("#labels option").all_text_contents() == ["Cork", "St. John's"]
    page.get_by_label("Value").fill("St. John's")
    page.keyboard.press("Enter")
    heading(page, "Clips: town = 'St. John''s'")
    page.get_by_label("Failure", exact=True).select_option("any error")
    expect(page.locator(".card").first).to_contain_text("36 clips, 18 speakers")
    page.get_by_label("Sort by").select_option("note")
    expect(page.locator("td.id").first).to_have_text(ODD_ID)
    assert page.evaluate("window.hacked") is None
    page.get_by_role("button", name=f"Play {ODD_ID}").click()
    expect(page.locator(".playing")).to_have_count(0)
    expect(page.locator(".play:disabled")).to_have_count(0)

    page.get_by_label("Remove any error").click()
    page.get_by_role("button", name="Save as a cohort").click()
    heading(page, "The cohort is saved")
    assert (folder / "saved-cohorts/town-st-john-s.json").is_file()


def test_a_word_and_a_voice_on_the_map_lead_to_their_clips(page, visit, folder):
    page.goto(address(visit(folder)))
    page.get_by_role("link", name=YOUNG, exact=True).click()
    expect(page.locator(".ringed")).to_have_count(12)
    speaker = page.locator(".ringed").last.text_content().partition(":")[0]
    page.locator(".ringed").last.click()
    heading(page, f"Clips: {YOUNG}, speaker {speaker}")
    page.get_by_role("link", name="Confusions").click()
    page.get_by_role("link", name="rose").click()
    expect(page.locator("h1")).to_contain_text('"red" heard as "rose"')
    expect(page.locator(".hypothesis-line mark", has_text="rose")).to_have_count(4)


def test_a_bookmark_opens_in_a_new_browser_and_after_a_restart(browser, page, folder):
    with fairhear.explore(folder, browser=False, port=0) as explorer:
        page.goto(explorer.address)
        page.get_by_role("link", name=YOUNG, exact=True).click()
        heading(page, f"Speakers: {YOUNG}")
        with browser.new_context() as other:
            (fresh := other.new_page()).goto(bookmark := page.url)
            heading(fresh, f"Speakers: {YOUNG}")
    with fairhear.explore(folder, browser=False, port=urlsplit(bookmark).port) as explorer:
        page.goto(explorer.address)
        page.goto(bookmark, wait_until="commit")
        heading(page, f"Speakers: {YOUNG}")


def test_suspects_are_heard_and_decided_by_keyboard_and_then_exported(page, visit, tmp_path):
    corpus, out = fairhear.read(SYNTHETIC / "synthetic.csv")[:16], tmp_path / "values"
    model = save_model(tmp_path / "model", "HubertForCTC")
    review = fairhear.value(corpus, model=model, k=8, figures=False, out=out).review
    ids, visitor = review["id"].to_list(), visit(out)
    assert visitor.crawl(1) >= {"/review", "/clip", "/words"}
    page.goto(address(visitor))
    page.get_by_role("link", name="Review →").click()
    for place, key in enumerate("kd"):
        heading(page, ids[place])
        page.locator("#audio").focus()
        page.keyboard.press(key)
    heading(page, ids[2])
    page.keyboard.press("m")
    page.keyboard.type(" kind words\n")
    heading(page, ids[3])
    page.keyboard.press("h")
    heard = fairhear.transcribe(corpus.filter(id=ids[3]), model=model).table["hypothesis"][0]
    expect(page.locator("#text")).to_have_value(heard)
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("status")).to_have_text("mended")

    # Coming back goes on from the first that is undecided.
    page.get_by_role("link", name="Review").click()
    heading(page, ids[3])
    timed = review.drop_nulls("word").row(0, named=True)
    page.goto(f"{visitor.root}/clip?review=suspects&id={timed['id']}&token={visitor.token}")
    start, end = played(page)
    assert (
        start == pytest.approx(max(timed["start"] - 0.3, 0), abs=0.05)
        and end >= timed["end"] - 0.05
    )
    expect(page.locator("#span")).to_be_visible()
    expect(page.locator(".suspect")).to_have_count(1)

    page.get_by_role("link", name="Export").click()
    page.get_by_label("Format").select_option("jsonl")
    page.get_by_role("button", name="Export").click()
    expect(page.get_by_role("status")).to_contain_text("Wrote 15 utterances")
    texts = pl.when(id=ids[2]).then(pl.col("text") + " kind words").otherwise("text")
    wanted = corpus.filter(pl.col("id") != ids[1]).with_columns(text=texts)
    assert fairhear.read(out / "corrected/corpus.jsonl").equals(wanted)
