"""A corpus of frame features and alignments, with no audio, in which the answers are planted."""

import numpy as np
import polars as pl

STEP = 0.02
PHONES = ("A", "B", "C", "D", "E", "SIL")
RUN = 10


def toy_corpus(folder, speakers=12, utterances=6, seed=0, wrong=(), shifted=(), prefix="s"):
    """The table, and the keywords that give `fairhear.value` its features and alignments.

    An utterance is 8 runs of one phone each. In those numbered in `wrong`, the fourth run has
    another phone's label. Speakers numbered in `shifted` say each phone in a place of their own.
    """
    centres = np.random.default_rng(99).normal(size=(2, len(PHONES), 12))
    random, rows, features = np.random.default_rng(seed), [], {}
    folder.mkdir(exist_ok=True)
    for number in range(speakers * utterances):
        speaker = number // utterances
        id_, phones = f"{prefix}{speaker:02}-{number:03}", random.integers(len(PHONES), size=8)
        place = centres[int(speaker in shifted)][np.repeat(phones, RUN)]
        features[id_] = place + 0.6 * random.normal(size=place.shape)
        if number in wrong:
            phones[3] = (phones[3] + 1) % (len(PHONES) - 1)
        words = [f"w{place}{PHONES[phone].lower()}" for place, phone in enumerate(phones)]
        tiers = {"phones": [PHONES[phone] for phone in phones], "words": words}
        (folder / f"{id_}.TextGrid").write_text(textgrid(tiers, RUN * STEP))
        group = "far" if speaker in shifted else "near"
        rows.append((id_, f"{prefix}{speaker:02}", " ".join(words), group))
    table = pl.DataFrame(rows, ["id", "speaker", "text", "accent"], orient="row")
    return table, {"features": features, "frame_step": STEP, "alignments": folder}


def textgrid(tiers, length):
    """In Praat's short text format, with intervals of one length."""
    end = length * max(map(len, tiers.values()))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, end, "<exists>"]
    lines.append(len(tiers))
    for name, labels in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, end, len(labels)]
        for place, label in enumerate(labels):
            lines += [round(place * length, 4), round((place + 1) * length, 4), f'"{label}"']
    return "\n".join(map(str, lines)) + "\n"


def arrays_of(result, features):
    """The states and labels behind a result's frames."""
    ids = result.frames["id"].unique(maintain_order=True)
    states = np.concatenate([features[id_] for id_ in ids]).astype(np.float32)
    return states, result.frames["label"].to_numpy()
