"""The cohort classifier on held-out speakers, with true labels and with planted wrong ones."""

from functools import partial

import numpy as np
import polars as pl
from harness import arguments, print_machine, print_table
from sklearn.metrics import roc_auc_score

import fairhear
from fairhear.cohorts.embeddings import Embedder
from fairhear.models.source import DEFAULT_ENCODER


def flipped(truth, random):
    return truth ^ (random.permutation(len(truth)) < 0.2 * len(truth))


def proxy(reach, truth, random):
    """Like the paper's ZIP codes: 40% of the labelled are in the cohort, `reach` of it."""
    found = random.permutation(np.flatnonzero(truth))[: round(reach * truth.sum())]
    others = random.permutation(np.flatnonzero(~truth))[: round(1.5 * len(found))]
    return np.isin(np.arange(len(truth)), np.r_[found, others])


def three_known(truth, random):
    hidden = random.permutation(np.flatnonzero(truth))[3:]
    return [None if number in hidden else bool(side) for number, side in enumerate(truth)]


LABELS = {
    "true": lambda truth, random: truth,
    "a fifth flipped": flipped,
    "40% pure, with 90% of the cohort": partial(proxy, 0.9),
    "40% pure, with half of the cohort": partial(proxy, 0.5),
    "only 3 of the cohort known": three_known,
}


def figures(table, labelling, seed, **options):
    people = table.select("speaker", "actual").unique().sort("speaker")
    given = labelling(people["actual"].to_numpy(), np.random.default_rng(seed))
    table = table.join(people.select("speaker", given=pl.Series(given)), on="speaker")
    rows = fairhear.classify(table, cohort="given", seed=seed, **options).table
    truth, found = rows["actual"].to_numpy(), rows["in_cohort"].to_numpy()
    return (
        roc_auc_score(truth, rows["cohort_probability"]),
        rows.filter("given")["actual"].mean(),
        truth[found].sum() / max(found.sum(), 1),
        found[truth].mean(),
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=("an4", "speechocean762"))
    options = parser.parse_args()
    print_machine("scikit-learn")
    corpora = {
        "an4": (["an4/train", "an4/test"], "gender = 'f'"),
        "speechocean762": (["speechocean762/sample"], "age <= 8"),
    }
    for name, (folders, cohort) in corpora.items():
        if options.only not in (None, name):
            continue
        table = fairhear.label([options.corpora / each for each in folders], cohort=cohort).table
        vectors = Embedder.named(DEFAULT_ENCODER, None, "en").embed(table, "auto")[0]
        table = table.select("id", "speaker", actual="in_cohort", embedding=vectors)
        rows = []
        for labels, labelling in LABELS.items():
            variants = {"": {}, "--noisy": {"noisy": True}}
            if labels == "true":
                variants["--per utterance"] = {"per": "utterance"}
            for flag, chosen in variants.items():
                runs = [figures(table, labelling, seed, **chosen) for seed in range(options.seeds)]
                auroc, *shares = np.mean(runs, axis=0)
                rows.append((labels, flag, f"{auroc:.3f}", *(f"{each:.0%}" for each in shares)))
        header = (f"{name}, {cohort}", "option", "AUROC", "precision before", "after", "recall")
        print_table(header, rows)


if __name__ == "__main__":
    main()
