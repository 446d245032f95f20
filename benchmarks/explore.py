"""The explorer on a million simulated utterances: its first view, each filter, and its memory.

Each view is asked for once, from a server that has just started, so nothing is in a cache.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import polars as pl
import urllib3
from harness import arguments, print_machine, print_table

VOCABULARY, WORDS, EACH = 20_000, 10, 50
VIEWS = [
    ("/speakers", {"cohort": "accent=a3"}),
    ("/clips", {"cohort": "accent=a3", "speaker": "s3"}),
    ("/clips", {"where": "age <= 20 AND duration > 4"}),
    ("/clips", {"where": "text ILIKE '%bab%'"}),
    ("/clips", {"word": "bab"}),
    ("/clips", {"failure": "deletions", "sort": "wer"}),
    ("/clips", {"failure": "loops"}),
    ("/clips", {"sort": "text"}),
    ("/clip", {"id": "u777", "sort": "errors"}),
    ("/words", {"cohort": "accent=a3"}),
    ("/confusions", {"where": "age > 40"}),
    ("/clips", {"missed": "bab"}),
]


def simulated(rows):
    """Words follow Zipf's law. One in seven is misheard or dropped, and more for one accent."""
    random = np.random.default_rng(0)
    syllables = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
    names = pl.Series(
        [
            f"{a}{b}{c[0]}"[n % 2 * 2 :]
            for n, (a, b, c) in enumerate(random.choice(syllables, (VOCABULARY, 3)))
        ]
    )
    names[5] = "bab"
    chances = 1 / np.arange(1, VOCABULARY + 1)

    def words():
        return names.gather(random.choice(VOCABULARY, rows * WORDS, p=chances / chances.sum()))

    def texts(words):
        return words.reshape((rows, WORDS)).arr.join(" ")

    speaker, said = np.arange(rows) // EACH, words()
    rate = np.repeat(np.where(speaker % 12 == 3, 0.25, 0.13), WORDS)
    table = pl.DataFrame({"n": np.arange(rows), "who": speaker, "text": texts(said)})
    for name in ("old", "new"):
        luck = pl.Series(random.random(rows * WORDS) / rate)
        heard = pl.when(luck > 1).then(said).when(luck > 0.2).then(words())
        table = table.with_columns(texts(pl.select(heard).to_series()).alias(name))
    return table.select(
        "text",
        "old",
        "new",
        id=pl.format("u{}", "n"),
        speaker=pl.format("s{}", "who"),
        audio=pl.format("/corpus/u{}.wav", "n"),
        accent=pl.format("a{}", pl.col("who") % 12),
        age=6 + pl.col("who") * 7 % 61,
        duration=pl.Series(random.uniform(1, 8, rows)),
    )


def measure(folder, views):
    command = [sys.executable, "-m", "fairhear", "explore", folder, "--no-browser", "--port", "0"]
    began, found = time.perf_counter(), []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        root, token = server.stdout.readline().strip().split("/?")
        try:
            for path, query in [("/", {}), *views]:
                answer = urllib3.request(
                    "GET", f"{root}{path}?{token}&{urlencode(query)}", timeout=120
                )
                assert answer.status == 200, answer.data
                shown = ", ".join(f"{name}={value}" for name, value in query.items())
                found.append(
                    [
                        f"{path} {shown}" if found else "first view",
                        f"{time.perf_counter() - began:.2f}",
                    ]
                )
                began = time.perf_counter()
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
        finally:
            server.kill()
    print_table(
        [Path(folder).name, "seconds"], [*found, ["peak GB", f"{int(peak[1]) * 1024 / 1e9:.2f}"]]
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument(
        "--keep", type=Path, help="a folder to keep the results in, for the next run"
    )
    options = parser.parse_args()
    print_machine("polars", "flask")
    with tempfile.TemporaryDirectory() as scratch:
        audit, compare = (Path(options.keep or scratch, name) for name in ("audit", "compare"))
        if not compare.is_dir():
            import fairhear

            table = simulated(options.rows)
            alone = table.drop("new").rename({"old": "hypothesis"})
            fairhear.audit(alone, by="accent", voices=False, out=audit)
            fairhear.compare(table, hyp=["old", "new"], by="accent", out=compare)
        measure(audit, VIEWS)
        measure(
            compare, [*VIEWS, ("/changes", {"cohort": "accent=a3"}), ("/clips", {"broke": "bab"})]
        )


if __name__ == "__main__":
    main()
