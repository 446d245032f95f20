"""How well `fairhear value` finds and counts planted wrong transcripts, as Markdown tables.

    python benchmarks/suspects.py [an4] [accents] [words]

Figures are the mean and the standard deviation over three seeds. The weights of the evidence were
fitted on training speakers, with other seeds.
"""

import tempfile
from pathlib import Path

import jiwer
import numpy as np
import polars as pl
import suspects_data as data
from harness import arguments, measurements, print_machine, report
from sklearn.metrics import average_precision_score, roc_auc_score

import fairhear
from fairhear.models.source import DEFAULT_ENCODER
from fairhear.scoring.normalize import normalize_texts
from fairhear.valuation.planting import plant_errors

SEEDS = 0, 1, 2
PLANTED, RARER = 0.15, (0.05, 0.02)
# Suspicion leans little on the Shapley values, so a smaller sample saves most of the time.
QUICK = {"validation_frames": 3000, "k": 8}


def detect(table, groups):
    ranking, counts, mending = measurements(), measurements(), measurements()
    heard = fairhear.transcribe(table, model=DEFAULT_ENCODER).table["hypothesis"]
    for seed in SEEDS:
        planted = plant_errors(table, PLANTED, seed)
        wrong, texts = planted["planted"].is_not_null().to_numpy(), planted["text"]
        result = fairhear.value(planted, seed=seed, **QUICK)
        rows, alone = result.utterances, fairhear.value(planted, seed=seed, witness="none", **QUICK)
        scores = {
            "`suspicion`": rows["suspicion"],
            "`--witness none`": alone.utterances["suspicion"],
            "CTC loss": rows["ctc_loss"] * texts.str.len_chars(),
            "CER": pl.Series([jiwer.cer(*pair) for pair in zip(texts, heard, strict=True)]),
            "`mean_value`": -rows["mean_value"].fill_null(-np.inf),
        }
        for name, score in scores.items():
            ranks = score.rank().fill_null(0).to_numpy()
            ranking[name]["average precision"].append(average_precision_score(wrong, ranks))
            ranking[name]["AUROC"].append(roc_auc_score(wrong, ranks))
            flagged = ranks > np.quantile(ranks, 1 - PLANTED)
            for group, condition in groups.items():
                right = table.select(pl.sql_expr(condition)).to_series().to_numpy() & ~wrong
                ranking[name][f"false flags, {group}"].append(flagged[right].mean())
        for name, share in mends(table["text"], planted, rows).items():
            mending[name]["share"].append(share)
        counts[f"{PLANTED:.0%}"]["estimate, %"].append(100 * result.wrong.share)
        for rate in RARER:
            fewer = fairhear.value(plant_errors(table, rate, seed), seed=seed, **QUICK)
            counts[f"{rate:.0%}"]["estimate, %"].append(100 * fewer.wrong.share)
    report("score", ranking, 3)
    report("of the planted errors", mending, 2)
    report("planted", counts, 1)
    print({rate: np.round(row["estimate, %"], 1).tolist() for rate, row in counts.items()})
    print(f"With none planted: {fairhear.value(table, **QUICK).wrong.to_dict()}", flush=True)


def mends(truth, planted, rows):
    replaced = zip(planted["planted"], rows["word"], planted["text"], truth, strict=True)
    named = [
        (word or "").upper() in {a for a, b in zip(new.split(), old.split(), strict=True) if a != b}
        for kind, word, new, old in replaced
        if kind == "replaced"
    ]
    is_right = normalize_texts(rows["suggestion"]) == normalize_texts(truth)
    is_right = is_right.filter(planted["planted"].is_not_null())
    return {
        "`word` names the replaced one": np.mean(named),
        "has a suggestion": is_right.is_not_null().mean(),
        "of those, exactly right": is_right.mean(),
    }


def an4(corpora, _):
    detect(data.an4(corpora), {"women": "gender = 'f'", "men": "gender = 'm'"})


def accents(corpora, _):
    groups = {"up to 8": "age <= 8", "9 to 17": "age > 8 AND age < 18", "adults": "age >= 18"}
    detect(data.speechocean(corpora, "test"), groups)


def words(corpora, scratch):
    detect(data.single_words(corpora, "test", scratch), {})


def main():
    parts = {part.__name__: part for part in (an4, accents, words)}
    parser = arguments(__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *parts], help="default: all")
    options = parser.parse_args()
    print_machine("torch", "transformers", "pocketsphinx", "numpy")
    for name in options.parts or parts:
        print(f"\n## {name}")
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options.corpora, Path(scratch))


if __name__ == "__main__":
    main()
