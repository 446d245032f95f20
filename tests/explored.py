"""Folders of results with known answers, and a visitor for the explorer that serves them."""

import html
import re
from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
import polars as pl
import soundfile
import urllib3

import fairhear

RATE = 8000
WORDS = ("red", "green", "blue", "pink")
YOUNG = "age <= 8"
SCRIPT = "<script>window.hacked=1</script>"
ODD_ID = "a/../b?c=1&d #é\"'<i>"


def recorded_corpus(folder, speakers=36, each=4):
    """A recording for each speaker, with a clip every three seconds and a word every half second.

    Clip n is a tone of 300 (n + 1) Hz. The young, a third, are heard to say rose for red.
    Speaker 1's first clip has an awkward id, and markup for its note.
    """
    folder.mkdir(parents=True, exist_ok=True)
    random, rows, time = np.random.default_rng(0), [], np.arange(3 * RATE) / RATE
    for speaker in range(speakers):
        tones = [0.3 * np.sin(2 * np.pi * 300 * (take + 1) * time) for take in range(each)]
        soundfile.write(path := folder / f"s{speaker}.flac", np.concatenate(tones), RATE)
        is_young = speaker % 3 == 0
        for take in range(each):
            heard = ["rose" if is_young else "red", *WORDS[1:3], "pink" if take else "punk"]
            is_odd = (speaker, take) == (1, 0)
            rows.append(
                {
                    "id": ODD_ID if is_odd else f"s{speaker}-{take}",
                    "speaker": f"s{speaker}",
                    "audio": str(path),
                    "offset": 3.0 * take,
                    "duration": 2.0,
                    "text": "Red, green, blue, pink.",
                    "hypothesis": " ".join(heard),
                    "embedding": random.normal([is_young, 0, 0, 0], 0.1).tolist(),
                    "age": 7 if is_young else 30,
                    "town": "St. John's" if speaker % 2 else "Cork",
                    "note": SCRIPT if is_odd else None,
                    "errors": "the corpus's own",
                }
            )
    return pl.DataFrame(rows)


def as_ctm(rows, path):
    lines = (
        f"{row['speaker']} 1 {row['offset'] + place / 2} 0.4 {word}\n"
        for row in rows.to_dicts()
        for place, word in enumerate(row["hypothesis"].split())
    )
    path.write_text("".join(lines))
    return path


def audited(folder):
    """The corpus's file, and the results of a recogniser that gave times."""
    rows = recorded_corpus(folder / "audio")
    rows.drop("hypothesis").write_parquet(corpus := folder / "corpus.parquet")
    hyp = as_ctm(rows, folder / "heard.ctm")
    fairhear.audit(corpus, hyp=hyp, cohort=YOUNG, by="town", out=folder / "audit")
    return corpus, folder / "audit"


def two_systems(rows):
    """The new one hears red rightly, and takes blue for glue in Cork."""
    mended = pl.col("hypothesis").str.replace("rose", "red")
    new = pl.when(town="Cork").then(mended.str.replace("blue", "glue")).otherwise(mended)
    return {"old": rows["id", "hypothesis"], "new": rows.select("id", hypothesis=new)}


class Visitor:
    def __init__(self, address):
        parts = urlsplit(address)
        self.root, (self.token,) = f"http://{parts.netloc}", parse_qs(parts.query)["token"]

    def ask(self, path, method="GET", headers=None, form=None, **query):
        query = {"token": self.token} | query
        given = urlencode({name: each for name, each in query.items() if each is not None}, True)
        return self.follow(f"{path}?{given}", method, headers, form)

    def follow(self, address, method="GET", headers=None, form=None):
        options = {"fields": form, "headers": headers, "redirect": False, "retries": False}
        return urllib3.request(method, self.root + address, timeout=60, **options)

    def page(self, path, status=200, **query):
        answer = self.ask(path, **query)
        assert answer.status == status, words_of(answer.data.decode())
        return answer.data.decode()

    def read(self, path, status=200, **query):
        return words_of(self.page(path, status, **query))

    def clips(self, **query):
        """The ids on the first page of clips."""
        found = (each for each in links_in(self.page("/clips", **query)) if "/clip?" in each)
        return [parse_qs(urlsplit(each).query)["id"][0] for each in found]

    def decide(self, id_, action, text=""):
        return self.ask("/decide", "POST", form={"action": action, "text": text}, id=id_)

    def crawl(self, each=2):
        """Follows a few links of each shape, and gives the paths that it reached."""
        waiting, shapes = [f"/?token={self.token}"], []
        while waiting:
            parts = urlsplit(address := waiting.pop(0))
            shape = parts.path, tuple(sorted(parse_qs(parts.query)))
            if shapes.count(shape) >= (each if len(shape[1]) < 3 else len(shape[1]) < 5):
                continue
            shapes.append(shape)
            answer = self.follow(address)
            assert answer.status in (200, 302), (address, words_of(answer.data.decode()))
            if "html" in answer.headers["Content-Type"]:
                waiting += links_in(answer.data.decode())
        return {path for path, _ in shapes}


def links_in(page):
    return [html.unescape(each) for each in re.findall(r'(?:href|src)="(/[^"]*)"', page)]


def words_of(page):
    page = re.sub(r"(?s)<(style|script|select)\b.*?</\1>|<[^>]*>", " ", page)
    return " ".join(html.unescape(page).split())
