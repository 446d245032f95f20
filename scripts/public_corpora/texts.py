"""The corpora without audio. Their builders are called as those in speech.py."""

import csv
import io
import json
import os
from pathlib import Path
from urllib.parse import quote, urlencode

from public_corpora.download import Repository, fetch, save

EDACC = Repository(
    "saharshkoli14/ASR-fairness-research", "5e83845a15a75126006b950e27aab03cc33c222c"
)
CROWDSPEECH = Repository("Toloka/CrowdSpeech", "7a43b79ef02bd91790b9d499136e3b9697e1123d")
EARNINGS = Repository("revdotcom/speech-datasets", "c05ab6fd8b4b627d123c922a22a39e993dd37635")
SURGEO = Repository("theonaunheim/surgeo", "7865de5eee48290466ea7de8fc8f9a5d335e883c")
SCTK = Repository("usnistgov/SCTK", "v2.4.12")
ACS = "https://api.census.gov/data/2016/acs/acs5"

# Half of Earnings-21: those that the published figures are of.
CALLS = """4320211 4341191 4344866 4346923 4359971 4360674 4361631 4364366 4365948 4366429 4366893
4367535 4374910 4382825 4384198 4384744 4385072 4385939 4387332 4387865 4392809 4397800"""
# The lines of the table B02001, after its total.
RACES = (
    "White alone",
    "Black or African American alone",
    "American Indian and Alaska Native alone",
    "Asian alone",
    "Native Hawaiian and Other Pacific Islander alone",
    "Some other race alone",
    "Two or more races:",
    "Two or more races: - Two races including Some other race",
    "Two or more races: - Two races excluding Some other race, and three or more races",
)
_LHOTSE, _PRAATIO, _FIXTURES = "lhotse-speech/lhotse", "timmahrt/praatIO", "test/fixtures"
# A folder of ours, and the repository, folder and files that it is filled from.
FORMATS = (
    (
        "kaldi",
        Repository(_LHOTSE, "c949b6abcce50681cec5f8385c4d6aa54658fe7c"),
        f"{_FIXTURES}/mini_librispeech",
        ("segments", "spk2gender", "text", "utt2spk", "wav.scp"),
    ),
    (
        "lhotse",
        Repository(_LHOTSE, "c949b6abcce50681cec5f8385c4d6aa54658fe7c"),
        f"{_FIXTURES}/mini_librispeech/lhotse",
        ("supervisions.jsonl.gz",),
    ),
    (
        "lhotse",
        Repository(_LHOTSE, "4f7d1641f0fdd6e8d2a6a6b4f4960a5a4172c6d3"),
        f"{_FIXTURES}/mini_librispeech/lhotse",
        ("recordings.jsonl.gz",),
    ),
    (
        "lhotse",
        Repository(_LHOTSE, "70ae2e8f592b36f62a7fd50ddfa096454b94ce0f"),
        f"{_FIXTURES}/libri",
        ("cuts.json", "cuts_multi.json", "cuts_no_recording.json"),
    ),
    (
        "nemo",
        Repository("Issikul/russian_asr", "388c0bbc1d49ad28a90f6540215cf88983f86a10"),
        "an4",
        ("test_manifest.json",),
    ),
    (
        "textgrid",
        Repository(_PRAATIO, "50fab63acaf73aafd491be71dd36fbba4775dd21"),
        "tests/files",
        ("bobby_phones_elan.TextGrid", "bobby_words_with_newlines.TextGrid"),
    ),
)


def edacc(out: Path, corpora: Path) -> None:
    for system in ("parakeet-tdt-0.6b-v3", "whisper-large-v3-turbo", "whisper-small"):
        save(EDACC.read(f"results/{system}/transcripts.jsonl"), out / f"{system}.jsonl.gz")


def crowdspeech(out: Path, corpora: Path) -> None:
    for split in ("dev-clean", "dev-other"):
        for name in (f"{split}-crowd.tsv", f"{split}-gt.txt"):
            save(CROWDSPEECH.read(f"data/crowdspeech-{name}"), out / f"{name}.gz")


def earnings21(out: Path, corpora: Path) -> None:
    calls = CALLS.split()
    header, *rows = EARNINGS.read("earnings21/earnings21-file-metadata.csv").decode().splitlines()
    kept = [row for row in rows if row.partition(",")[0] in calls]
    save("\n".join([header, *kept, ""]).encode(), out / "calls.csv")
    folders = {system: f"output/{system}" for system in ("amazon", "google", "microsoft")}
    for ours, theirs in (folders | {"references": "transcripts/nlp_references"}).items():
        for call in calls:
            save(EARNINGS.read(f"earnings21/{theirs}/{call}.nlp"), out / ours / f"{call}.nlp.gz")


def census(out: Path, corpora: Path) -> None:
    shares = SURGEO.read("surgeo/data/prob_race_given_zcta_2010.csv")
    save(shares, out / "race_shares_by_zcta_2010.csv.gz")
    save(_race_counts().encode(), out / "ACS_16_5YR_B02001.csv.gz")


def _race_counts() -> str:
    """In the layout of American FactFinder, which has closed, less its margins of error."""
    labels = ["Estimate; Total:", *(f"Estimate; Total: - {race}" for race in RACES)]
    lines = range(1, len(labels) + 1)
    variables, area = [f"B02001_{line:03}E" for line in lines], "zip code tabulation area"
    query = {"get": ",".join(variables), "for": f"{area}:*"}
    if key := os.environ.get("CENSUS_API_KEY"):
        query["key"] = key
    try:
        header, *rows = json.loads(fetch(f"{ACS}?{urlencode(query, quote_via=quote, safe=',:*')}"))
    except ValueError:
        raise OSError(f"{ACS} sent no table. Put a valid key in CENSUS_API_KEY.") from None
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["GEO.id", "GEO.id2", "GEO.display-label", *(f"HD01_VD{n:02}" for n in lines)])
    writer.writerow(["Id", "Id2", "Geography", *labels])
    areas = (dict(zip(header, row, strict=True)) for row in rows)
    for counts in sorted(areas, key=lambda counts: counts[area]):
        code = counts[area]
        writer.writerow([f"8600000US{code}", code, f"ZCTA5 {code}", *map(counts.get, variables)])
    return text.getvalue()


def sclite(out: Path, corpora: Path) -> None:
    for name in ("csrnab.ref", "csrnab.hyp", "lvc_ref.stm", "lvc_hyp.ctm"):
        save(SCTK.read(f"src/sclite/testdata/{name}"), out / name)


def formats(out: Path, corpora: Path) -> None:
    for ours, repository, theirs, names in FORMATS:
        for name in names:
            save(repository.read(f"{theirs}/{name}"), out / ours / name)
