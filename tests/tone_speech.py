"""A language of three tones, which a small model learns in seconds."""

import numpy as np
import polars as pl
import soundfile

RATE = 16_000
PITCHES = {"red": 400, "green": 900, "blue": 1800}


def tone_corpus(folder, speakers=12, each=6, swapped=False):
    """Every third speaker is young. With `swapped`, their red and blue change places."""
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    time, rows = np.arange(RATE // 5) / RATE, []
    for speaker in range(speakers):
        is_young = speaker % 3 == 0
        pitches = PITCHES | ({"red": 1800, "blue": 400} if swapped and is_young else {})
        for take in range(each):
            words = random.permutation(list(PITCHES))[: random.integers(1, 4)]
            tones = [np.pad(0.3 * np.sin(2 * np.pi * pitches[w] * time), 1200) for w in words]
            samples = np.concatenate(tones)
            path = folder / f"s{speaker}-{take}.wav"
            soundfile.write(path, samples + 0.003 * random.standard_normal(len(samples)), RATE)
            rows.append(
                (path.stem, f"s{speaker}", str(path), " ".join(words), 7 if is_young else 30)
            )
    return pl.DataFrame(rows, schema=["id", "speaker", "audio", "text", "age"], orient="row")
