"""Seeded inputs for `everything.py`. Each is written on first use, and named by its path."""

import json
import os
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import soundfile

import fairhear
from fairhear.runtime.cache import cache_key, write_cache
from fairhear.valuation.stored import FORMAT_VERSION, UTTERANCES

SYNTHETIC = Path(__file__).parents[1] / "examples" / "synthetic" / "synthetic.csv"

# At scale 1.
ROWS, VOICED_ROWS, TRANSCRIBED_THRICE = 20_000, 5000, 5000
FRAMES, CACHE_ENTRIES = 5000, 2000
HEARD_SECONDS, TRAINING_SECONDS, FIXED_SECONDS = 10, 30, 60
CALLS, TURNS_A_CALL = 20, 100

FRAME_STEP = 0.02

_ROWS_EACH, _VOCABULARY, _DIMENSIONS = 20, 20_000, 256
_FRAMES_A_ROW, _FRAMES_A_PHONE, _PHONES = 200, 4, 40

_STUDY = """
cohort = "style = 'squeaky'"
seeds = [0, 1]
data.train = "{corpus}"
split.folds = 2
train = {{ updates = {updates}, batch_seconds = 10 }}
arm = [{{ name = "baseline" }}, {{ name = "told", cohort_input = true }}]
"""


def written_to(name):
    """Turns a method that writes to `path` into a property that holds the path."""

    def decorate(write):
        @wraps(write)
        def path(self):
            self.folder.mkdir(parents=True, exist_ok=True)
            write(self, self.folder / name)
            return str(self.folder / name)

        return cached_property(path)

    return decorate


@dataclass
class Inputs:
    folder: Path
    scale: int
    seed: int

    def _random(self, purpose):
        """An input is the same whichever others are made."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    @cached_property
    def _rows(self):
        random, size = self._random("rows"), ROWS * self.scale
        speakers = size // _ROWS_EACH
        speaker = np.arange(size) // _ROWS_EACH
        return pl.select(id=pl.format("u{}", pl.int_range(size))).with_columns(
            speaker=pl.format("s{}", pl.Series(speaker)),
            duration=(self._lengths * 0.4).round(2),
            age=random.integers(6, 70, speakers)[speaker],
            gender=random.choice(["f", "m"], speakers)[speaker],
            accent=pl.format("a{}", pl.Series(random.integers(12, size=speakers)[speaker])),
        )

    @cached_property
    def _lengths(self):
        return self._random("lengths").integers(3, 22, ROWS * self.scale)

    @cached_property
    def _vocabulary(self):
        letters = self._random("vocabulary").integers(ord("a"), ord("z") + 1, (_VOCABULARY, 5))
        return pl.Series([bytes(word.tolist()).decode() for word in letters])

    def _words(self, random):
        """Word numbers, with Zipf's frequencies."""
        return (_VOCABULARY ** random.random(self._lengths.sum())).astype(int) - 1

    def _texts(self, writer, error_rate):
        """Two thirds of the errors are substitutions. Children get twice as many."""
        random, row = self._random(writer), np.repeat(np.arange(len(self._lengths)), self._lengths)
        rate = error_rate * (1 + (self._rows["age"] <= 12).to_numpy()[row])
        luck = random.random(len(row))
        words = np.where(luck < rate, self._words(random), self._words(self._random("said")))
        spoken = pl.DataFrame({"row": row, "word": self._vocabulary.gather(words)})
        kept = pl.col("word").filter(pl.col("kept")).str.join(" ")
        spoken = spoken.with_columns(kept=luck >= rate / 3)
        return spoken.group_by("row", maintain_order=True).agg(kept)["word"]

    @cached_property
    def _scored(self):
        return self._rows.with_columns(
            text=self._texts("reference", 0), hypothesis=self._texts("base", 0.15)
        )

    @written_to("transcripts.parquet")
    def transcripts(self, path):
        self._scored.write_parquet(path)

    @written_to("counts.parquet")
    def counts(self, path):
        fairhear.score(self._scored).table.select("errors", "words", "accent").write_parquet(path)

    @written_to("better.parquet")
    def better_hypotheses(self, path):
        self._rows.select("id", hypothesis=self._texts("new", 0.1)).write_parquet(path)

    @written_to("worse.parquet")
    def worse_hypotheses(self, path):
        self._rows.select("id", hypothesis=self._texts("old", 0.2)).write_parquet(path)

    @written_to("keywords.txt")
    def keywords(self, path):
        path.write_text("\n".join(self._vocabulary[100::20]))

    @written_to("audit")
    def audit(self, path):
        fairhear.audit(self._scored, by="accent", out=path)

    @written_to("calls")
    def calls(self, path):
        """`turns.parquet`, and in `heard` a file of the hypothesis for each whole call."""
        (path / "heard").mkdir(parents=True)
        call = pl.format("call{}", pl.row_index() // TURNS_A_CALL)
        rows = self._scored.head(CALLS * TURNS_A_CALL * self.scale).with_columns(recording_id=call)
        rows.drop("hypothesis").write_parquet(path / "turns.parquet")
        for name, text in (
            rows.group_by("recording_id").agg(pl.col("hypothesis").str.join(" ")).rows()
        ):
            (path / "heard" / f"{name}.txt").write_text(text)

    @written_to("passes.parquet")
    def passes(self, path):
        passes = (
            self._rows.with_columns(text=self._texts(name, 0.03), transcriber=pl.lit(name))
            for name in ("first", "second", "third")
        )
        pl.concat(each.head(TRANSCRIBED_THRICE * self.scale) for each in passes).write_parquet(path)

    @written_to("voices.parquet")
    def voices(self, path):
        random, rows = self._random("voices"), self._scored.head(VOICED_ROWS * self.scale)
        voices = random.standard_normal((rows.height // _ROWS_EACH, _DIMENSIONS), np.float32)
        vectors = voices.repeat(_ROWS_EACH, axis=0)
        vectors += random.standard_normal(vectors.shape, np.float32)
        vectors[:, :8] += 2 * (rows["age"] <= 12).to_numpy()[:, None]
        rows.with_columns(embedding=pl.Series(vectors)).write_parquet(path)

    @written_to("lhotse")
    def lhotse(self, path):
        path.mkdir()
        source = pl.struct(
            type=pl.lit("file"), channels=pl.lit([0]), source=pl.format("/audio/{}.wav", "id")
        )
        self._rows.select(
            "id",
            "duration",
            sources=pl.concat_list(source),
            sampling_rate=16_000,
            num_samples=(pl.col("duration") * 16_000).round().cast(pl.Int64),
        ).write_ndjson(path / "recordings.jsonl")
        self._scored.select(
            "id", "duration", "text", "speaker", "gender", recording_id="id", start=0, channel=0
        ).write_ndjson(path / "supervisions.jsonl")

    @written_to("values")
    def values(self, path):
        """What `select` reads of a valuation. Valuing so many rows would take hours."""
        path.mkdir()
        priority = pl.Series(self._random("values").random(self._rows.height))
        values = self._rows.select(
            "id", "speaker", priority=priority, seconds="duration", left_out=pl.lit(None, pl.String)
        )
        values.write_parquet(path / UTTERANCES)
        result = {"format_version": FORMAT_VERSION, "settings": {"for": None}}
        (path / "result.json").write_text(json.dumps(result))

    @written_to("frames")
    def frames(self, path):
        """`corpus.parquet`, `features.npz` and `phones.ctm`."""
        path.mkdir()
        random, size = self._random("frames"), FRAMES * self.scale
        rows = self._scored.head(size // _FRAMES_A_ROW).select(
            "id", "text", speaker=pl.format("s{}", pl.int_range(pl.len()) // 5)
        )
        rows.write_parquet(path / "corpus.parquet")
        phones = random.integers(_PHONES, size=size // _FRAMES_A_PHONE)
        centres = 0.2 * random.standard_normal((_PHONES, _DIMENSIONS), np.float32)
        states = centres[phones.repeat(_FRAMES_A_PHONE)]
        states += random.standard_normal(states.shape, np.float32)
        by_id = zip(rows["id"], np.split(states, rows.height), strict=True)
        np.savez(path / "features.npz", **dict(by_id))
        length = _FRAMES_A_PHONE * FRAME_STEP
        lines = (
            f"{id_} 1 {place * length:.2f} {length} p{phone}\n"
            for id_, own in zip(rows["id"], np.split(phones, rows.height), strict=True)
            for place, phone in enumerate(own)
        )
        (path / "phones.ctm").write_text("".join(lines))

    def _write_speech(self, path, seconds):
        """The example corpus, taking speakers and styles of voice in turn."""
        table = fairhear.read(SYNTHETIC).sample(fraction=1, shuffle=True, seed=self.seed)
        turn = pl.int_range(pl.len()).over("speaker")
        table = table.sort(turn, pl.int_range(pl.len()).over("style", turn), maintain_order=True)
        ends = np.cumsum([soundfile.info(file).duration for file in table["audio"]])
        table.filter(ends <= seconds * self.scale).write_parquet(path)

    @written_to("heard.parquet")
    def heard_speech(self, path):
        self._write_speech(path, HEARD_SECONDS)

    @written_to("training.parquet")
    def training_speech(self, path):
        self._write_speech(path, TRAINING_SECONDS)

    @written_to("fixed.parquet")
    def fixed_speech(self, path):
        self._write_speech(path, FIXED_SECONDS)

    @written_to("study.toml")
    def study(self, path):
        corpus = Path(self.training_speech).name
        path.write_text(_STUDY.format(corpus=corpus, updates=2 * self.scale))

    @written_to("cache")
    def cache(self, path):
        with patch.dict(os.environ, FAIRHEAR_CACHE=str(path)):
            for number in range(CACHE_ENTRIES * self.scale):
                write_cache(cache_key(number), {"number": np.array(number)})
