"""Make the synthetic example corpus with espeak-ng. Nobody's real voice is in it.

    python examples/make_synthetic.py

Two things are planted for the demo to find: the `squeaky` voices are hard to recognise, and the
utterances listed in planted.txt have wrong transcripts. test.csv has other speakers, to prove a
fix on.
"""

import csv
import io
import random
import subprocess
from pathlib import Path

import numpy as np
import soundfile
import soxr

FOLDER = Path(__file__).parent / "synthetic"
RATE = 16_000
UTTERANCES_EACH = 4
WRONG_TRANSCRIPTS = 6

# Style: espeak-ng variants, pitch range, words per minute, signal to noise in dB.
STYLES = {
    "calm": (["f2", "f3", "f4", "f5", "steph"], (35, 55), (135, 150), 35),
    "brisk": (["f2", "f3", "f4", "f5", "steph"], (35, 55), (150, 170), 35),
    "squeaky": (["f3", "f5"], (90, 99), (200, 220), 10),
}
ACTIONS = ["please open", "please close", "we painted", "they found", "she cleaned", "he wanted"]
QUALITIES = ["little", "yellow", "second", "broken", "heavy", "wooden"]
THINGS = ["window", "garden gate", "table", "kitchen door", "basket", "machine", "box", "letter"]
# The test's sentences end in other words, so that a model cannot pass by learning these by heart.
NEW_THINGS = ["bottle", "front wall", "carpet", "paper bag", "ladder", "engine", "jacket", "bridge"]


def sentence(choices: random.Random, things: list[str] = THINGS) -> str:
    return f"{choices.choice(ACTIONS)} the {choices.choice(QUALITIES)} {choices.choice(things)}"


def speak(text: str, voice: list[str], snr: float, noise: np.random.Generator) -> np.ndarray:
    wav = subprocess.run(["espeak-ng", "--stdout", *voice, text], capture_output=True, check=True)
    samples, rate = soundfile.read(io.BytesIO(wav.stdout))
    samples = np.pad(soxr.resample(samples, rate, RATE), (RATE // 8, 0)) / 2
    return samples + noise.normal(0, samples.std() / 10 ** (snr / 20), len(samples))


def record(
    name: str, counts: dict[str, int], things: list[str], choices: random.Random, seed: int
) -> list[dict]:
    """Write the audio of so many speakers of each style, and return their rows."""
    noise = np.random.default_rng(seed)
    styles = [style for style, count in counts.items() for _ in range(count)]
    choices.shuffle(styles)
    rows = []
    for number, style in enumerate(styles):
        variants, pitches, speeds, snr = STYLES[style]
        voice = ["-v", f"en-us+{choices.choice(variants)}"]
        voice += ["-p", str(choices.randint(*pitches)), "-s", str(choices.randint(*speeds))]
        speaker = f"{name}{number:02}"
        for take in range(UTTERANCES_EACH):
            id_, text = f"{speaker}-{take}", sentence(choices, things)
            audio = f"audio/{id_}.opus"
            samples = speak(text, voice, snr, noise)
            soundfile.write(
                FOLDER / audio, samples, RATE, "OPUS", format="OGG", compression_level=0.93
            )
            rows.append(
                {"id": id_, "speaker": speaker, "audio": audio, "text": text, "style": style}
            )
    return rows


def write(name: str, rows: list[dict]) -> None:
    with (FOLDER / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    (FOLDER / "audio").mkdir(parents=True, exist_ok=True)
    choices = random.Random(0)
    rows = record("synthetic", {"calm": 24, "brisk": 24, "squeaky": 7}, THINGS, choices, seed=0)
    wrong = choices.sample(rows, WRONG_TRANSCRIPTS)
    for row in wrong:
        spoken = set(row["text"].split()) - {"the"}
        while spoken & set(row["text"].split()):
            row["text"] = sentence(choices)
    (FOLDER / "planted.txt").write_text("".join(sorted(f"{row['id']}\n" for row in wrong)))
    write("synthetic.csv", rows)
    counts = {"calm": 12, "brisk": 12, "squeaky": 12}
    write("test.csv", record("test", counts, NEW_THINGS, random.Random(1), seed=1))


if __name__ == "__main__":
    main()
