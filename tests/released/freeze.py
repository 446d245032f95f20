"""Records what a release promises, by running it: python tests/released/freeze.py CHECKOUT

CHECKOUT is the release's source tree. Version 0.1.0 is commit d60a600. The files that this made
are the promise, so they are never made again to let a test pass.

    manual.json    the code blocks of its manual
    manual.zip     the working folder that they assume, less the audio and the models
    surface.json   its flags, keywords, and documented result keys
    stored.zip     the files that it wrote, and the small inputs that they were made from
    answers.json   what it made of those files
"""

import inspect
import json
import os
import re
import shutil
import sys
from contextlib import chdir, suppress
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from unittest.mock import patch
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import polars as pl
import soundfile

HERE = Path(__file__).resolve().parent
OUT = HERE / "0.1.0"
MODULE_FUNCTIONS = ["fairhear.training.transducer_loss:transducer_loss"]
CHECKPOINT_AT = 3
STUDY = """format_version = 1
title = "Tones"
cohort = "age <= 8"
seeds = [0]
data = { train = "tones.csv" }
split = { folds = 2, pool = "30%" }
train = { model = "base", updates = 1, trainable_layers = 1, precision = "float32" }
teacher = { model = "tuned", min_confidence = 0 }
arm = [
    { name = "all" },
    { name = "copies", rebalance = { share = "50%", pool = false }, cohort_input = true },
    { name = "half", sample = "50%", train = { dro = true } },
]
"""


def freeze_manual(pages):
    import docs_folder
    from support import SYNTHETIC
    from test_docs import blocks

    write_json("manual.json", {page.name: blocks(page) for page in pages if blocks(page)})
    docs_folder.prepare(folder := Path("manual").resolve())
    for name in (".model", "facebook", "openai"):
        shutil.rmtree(folder / name)
    (folder / "my-ctc-model").unlink()
    for listing in folder.rglob("wav.scp"):
        listing.write_text(listing.read_text().replace(f"{SYNTHETIC}/", ""))
    write_zip("manual.zip", folder)


def surface(pages):
    from calls import CALLS, names_in

    import fairhear

    manual = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    quoted = set(re.findall(r"[\w.]+", " ".join(re.findall(r"`([^`\n]+)`", manual))))

    def is_documented(name):
        last = name.partition(": ")[2] or name.rpartition(".")[2]
        return last == name or last.removesuffix("_interval") in quoted

    reference = next(page for page in pages if page.name == "reference.md")
    _, *sections = re.split(r"^## (.+)$", reference.read_text(encoding="utf-8"), flags=re.M)
    flags = {
        title: re.findall(r"--[a-z-]+", " ".join(re.findall(r"^\| `(--[^`]+)`", text, re.M)))
        for title, text in zip(sections[::2], sections[1::2], strict=True)
    }
    for command in CALLS:
        if "reading" in inspect.signature(getattr(fairhear, command)).parameters:
            flags[command] += flags["Reading a corpus"]
    functions = [f"fairhear:{name}" for name in fairhear.__all__ if name.islower()]
    return {
        "flags": {command: " ".join(flags[command]) for command in CALLS},
        "functions": {name: parameters(name) for name in functions + MODULE_FUNCTIONS},
        "results": {command: sorted(filter(is_documented, names_in(command))) for command in CALLS},
    }


def parameters(function):
    found = {"positional": [], "defaults": {}}
    for each in inspect.signature(resolve_name(function)).parameters.values():
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            found["positional"].append(each.name)
        if each.kind is each.VAR_KEYWORD:
            found["defaults"] |= dict.fromkeys(("column", "where", "speakers", "encoding"))
            found["defaults"]["allow_commands"] = False
        else:
            found["defaults"][each.name] = (
                "required" if each.default is each.empty else each.default
            )
    return found


def calls_table(prefix, speakers, random):
    """The young are misheard most. They have an accent, ZIP areas and voices of their own."""
    rows = []
    for number in range(speakers):
        is_young = number % 4 == 0
        voice = random.normal(size=4) + (6 if is_young else 0)
        for take in range(3):
            words = random.choice(["open", "close", "the", "red", "door", "now", "please"], 8)
            heard = np.where(random.random(8) < (0.5 if is_young else 0.1), "oh", words)
            rows.append(
                {
                    "id": f"{prefix}{number}-{take}",
                    "speaker": f"{prefix}{number}",
                    "text": " ".join(words),
                    "hypothesis": " ".join(heard),
                    "confidence": round(0.4 + 0.5 * (heard == words).mean(), 2),
                    "duration": 3.0,
                    "age": 6 + number % 3 if is_young else 20 + number,
                    "accent": "Irish" if is_young else "US",
                    "zip": f"{2130 + number % 16:05}",
                    "embedding": (voice + 0.1 * random.normal(size=4)).round(2).tolist(),
                }
            )
    return pl.DataFrame(rows)


def write_tables(random):
    calls, strangers = calls_table("s", 40, random), calls_table("t", 40, random)
    calls.write_parquet("calls.parquet")
    unlabelled = pl.when(pl.col("speaker") != "t1").then(pl.col("age", "accent", "zip"))
    strangers.with_columns(unlabelled).write_parquet("strangers.parquet")
    calls.select("id", "hypothesis").write_ndjson("old.jsonl")
    calls.select("id", hypothesis="text").write_ndjson("new.jsonl")
    passes = (
        calls.select("id", "speaker", "accent", text=column, transcriber=pl.lit(f"t{number}"))
        for number, column in enumerate(("text", "text", "hypothesis"))
    )
    pl.concat(passes).write_csv("passes.csv")
    areas = (f"{2130 + n:05},{'90,10' if n % 4 == 0 else '15,85'}\n" for n in range(16))
    Path("census.csv").write_text("zip,urban,rural\n" + "".join(areas))
    Path("study.toml").write_text(STUDY)


def write_tones(random):
    """The young swap two letters, so only a model that is told the cohort gets everyone right.

    Half of the speakers hum. Every sound repeats exactly, so that the files compress well.
    """
    Path("tones").mkdir()
    time, rows = np.arange(3200) / 16_000, []
    for number in range(24):
        is_young, hums = number % 3 == 0, number % 2
        pitches = {"a": 2000, "e": 800, "o": 400} if is_young else {"a": 400, "e": 800, "o": 2000}
        for take in range(2):
            words = random.permutation(list(pitches))[: 2 + take]
            tones = [np.pad(0.3 * np.sin(2 * np.pi * pitches[w] * time), 1600) for w in words]
            samples = np.concatenate(tones)
            samples += np.resize(0.003 * random.normal(size=80), len(samples))
            samples += hums * 0.1 * np.sin(2 * np.pi * np.arange(len(samples)) / 5)
            soundfile.write(path := f"tones/s{number}-{take}.wav", samples, 16_000)
            age = 7 if is_young else 30
            rows.append((Path(path).stem, f"s{number}", path, "".join(words), age, hums))
    table = pl.DataFrame(rows, ["id", "speaker", "audio", "text", "age", "hums"], orient="row")
    table.write_csv("tones.csv")


def write_cohorts():
    from calls import CALLS

    import fairhear

    CALLS["audit"]("audit")
    CALLS["classify"]("classifier")
    # Its embedder is a model, which the file pins by a hash.
    fairhear.classify("tones.csv", cohort="hums = 1", embedder="base", out="model-classifier.json")
    return ["classifier.json", "model-classifier.json", *map(str, Path("audit/cohorts").iterdir())]


def write_values():
    from toy_frames import toy_corpus

    import fairhear

    table, inputs = toy_corpus(Path("grids"), speakers=8, utterances=3, wrong=[5], shifted=[0, 1])
    table.with_columns(duration=1.6).write_csv("frames.csv")
    fairhear.value("frames.csv", **inputs, figures=False, out="values")
    shutil.rmtree("grids")


def write_models():
    from calls import CALLS, TUNING
    from tiny_models import save_model

    import fairhear

    # These are the release's modules, wherever they have moved since.
    rnnt = resolve_name("fairhear.models.rnnt")
    checkpoints = resolve_name("fairhear.training.checkpoint:Checkpoint")
    with patch.dict("tiny_models.SMALL", hidden_size=16, intermediate_size=32):
        save_model(Path("base"), "Wav2Vec2ForCTC", feat_extract_norm="layer", conv_bias=True)
    fairhear.train("tones.csv", out="tuned", **TUNING | {"updates": 1000, "dro": False})
    # A model's folder records its shape, so one far narrower than any preset is as good.
    with patch.dict(rnnt.PRESETS, small=rnnt.Shape(24, 1, 2, 1, True, 16, 1, 16)):
        plain = {
            "model": None,
            "updates": 800,
            "units": 4,
            "dro": False,
            "warp": 0,
            "mask": 0,
            "dropout": 0,
        }
        fairhear.train("tones.csv", out="rnnt", **TUNING | plain)

    def save_and_stop(checkpoint, tensors, save=checkpoints.save):
        save(checkpoint, tensors)
        if len(tensors["losses"]) == CHECKPOINT_AT:
            raise KeyboardInterrupt

    with patch.object(checkpoints, "save", save_and_stop), suppress(KeyboardInterrupt):
        fairhear.train("tones.csv", out="unfinished", checkpoint_seconds=0, **TUNING)
    return {"at": CHECKPOINT_AT, "losses": CALLS["train"]("../unbroken").to_dict()["losses"]}


def freeze_stored():
    import calls

    import fairhear

    random = np.random.default_rng(0)
    write_tables(random)
    write_tones(random)
    checkpoint, cohorts = write_models(), write_cohorts()
    write_values()
    write_zip("stored.zip", Path.cwd())
    answers = {
        "labels": {file: calls.labels(file) for file in sorted(cohorts)},
        "held_out": calls.held_out(),
        "selected": calls.selected(),
        "transcripts": {model: calls.transcripts(model) for model in ("tuned", "rnnt")},
        "checkpoint": checkpoint,
        "study": calls.training_data(fairhear.study("study.toml", out="../study")),
    }
    write_json("answers.json", answers)


def write_json(name, content):
    """Indented, but with each list of plain values on one line."""
    text = json.dumps(content, indent=1, ensure_ascii=False)
    text = re.sub(r"\[\n[^][{}]*\]", lambda found: re.sub(r"\n *", " ", found[0]), text)
    (OUT / name).write_text(text + "\n", encoding="utf-8")


def write_zip(name, folder):
    """An archive, because receipts hash the files and a checkout may change their line ends."""
    with ZipFile(OUT / name, "w") as archive:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            entry = ZipInfo(str(path.relative_to(folder)))
            archive.writestr(entry, path.read_bytes(), ZIP_DEFLATED, compresslevel=9)


def main(checkout):
    sys.path[:0] = [str(checkout / "src"), str(checkout / "tests")]
    pages = [checkout / "README.md", *sorted((checkout / "docs").glob("*.md"))]
    OUT.mkdir(exist_ok=True)
    with TemporaryDirectory() as work, chdir(work):
        os.environ["FAIRHEAR_CACHE"] = f"{work}/cache"
        freeze_manual(pages)
        Path("stored").mkdir()
        with chdir("stored"):
            freeze_stored()
            write_json("surface.json", surface(pages))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
