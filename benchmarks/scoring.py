"""`fairhear.score` beside werx, evaluatio, kaldialign and jiwer, as Markdown tables.

    python benchmarks/scoring.py [--only words short long chinese normalised]

Every scorer starts from the same two Python lists of strings, and fairhear also from a table with
ids and speakers. A time is the best of up to five runs, after a warm-up on a few rows.
evaluatio asks for an older NumPy, which it does not need:

    pip install -e '.[bench]' && pip install --no-deps evaluatio
"""

import time

import jiwer
import kaldialign
import polars as pl
import scoring_data as data
import werx
from evaluatio.metrics.wer import word_error_rate
from harness import arguments, print_machine
from whisper_normalizer.english import EnglishTextNormalizer

import fairhear
from fairhear.scoring.normalize import spoken
from fairhear.scoring.normalize.english import numerals

WORDS = 3_000_000
PACKAGES = "werx evaluatio kaldialign jiwer whisper-normalizer polars numba"


def ours(with_cer=False, **options):
    def run(references, hypotheses):
        # Words remembered from an earlier run would flatter the normaliser.
        spoken._read_token.cache_clear()
        numerals._read.cache_clear()
        numerals._spell.cache_clear()
        result = fairhear.score(references, hyp=hypotheses, **options)
        return result.to_dict()["wer"] if with_cer else result.wer

    return run


def from_table(pairs, **options):
    row = pl.int_range(pl.len())
    speaker = pl.format("speaker{}", row // 100)
    table = pairs.with_columns(id=pl.format("{}-{}", speaker, row), speaker=speaker)
    return lambda references, _: fairhear.score(table.head(len(references)), **options).wer


def kaldi(references, hypotheses):
    words = ([text.split() for text in side] for side in (references, hypotheses))
    return kaldialign.batch_error_rate(*words)["err_rate"]


def jiwer_with_whisper(references, hypotheses):
    normalize = EnglishTextNormalizer()
    return jiwer.wer(list(map(normalize, references)), list(map(normalize, hypotheses)))


def by_character(scorer):
    return lambda *sides: scorer(*([" ".join(text) for text in side] for side in sides))


PEERS = {"werx": werx.wer, "evaluatio": word_error_rate, "kaldialign": kaldi, "jiwer": jiwer.wer}


def best_time(scorer, references, hypotheses):
    scorer(*([text[:300] for text in side[:2000]] for side in (references, hypotheses)))
    times = []
    while len(times) < 5 and sum(times) < 3:
        started = time.perf_counter()
        wer = scorer(references, hypotheses)
        times.append(time.perf_counter() - started)
    return min(times), wer


def compare(title, pairs, peers, **options):
    scorers = {"fairhear": ours(**options), "fairhear, with CER": ours(True, **options)}
    scorers |= {"fairhear, from a table": from_table(pairs, **options), **peers}
    sides = pairs["text"].to_list(), pairs["hypothesis"].to_list()
    results = {name: best_time(scorer, *sides) for name, scorer in scorers.items()}
    fastest_peer = min(results[name][0] for name in peers)
    print(f"\n### {title} ({pairs.height:,} rows)\n")
    print("| scorer | seconds | speed against the fastest other | WER |\n| --- | --- | --- | --- |")
    for name, (seconds, wer) in results.items():
        print(f"| {name} | {seconds:.3f} | {fastest_peer / seconds:.2f}× | {wer:.4%} |", flush=True)


def main():
    cases = ["words", "short", "long", "chinese", "normalised"]
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    options = parser.parse_args()
    print_machine(*PACKAGES.split())

    raw = data.real_pairs(options.corpora)
    clean = data.cleaned(raw)
    if "words" in options.only:
        pairs = data.each_its_own(data.repeated(clean, WORDS))
        compare("3 million words, no two rows alike", pairs, PEERS, normalize="none")
    if "short" in options.only:
        pairs = data.repeated(data.one_word_rows(clean), 1_000_000)
        compare("One word a row", pairs, PEERS, normalize="none")
    if "long" in options.only:
        for name, rows in (("people's transcripts", clean), ("Whisper's loops", clean.reverse())):
            pairs = data.hour_long_rows(data.repeated(rows, 100_000))
            compare(f"An hour a row, {name}", pairs, PEERS, normalize="none")
    if "chinese" in options.only:
        pairs = data.as_chinese(data.repeated(clean, 1_000_000))
        peers = {name: by_character(peer) for name, peer in PEERS.items()}
        title = "1 million Han characters; only fairhear normalises"
        compare(title, pairs, peers, language="zh")
    if "normalised" in options.only:
        peers = {"jiwer, Whisper's normaliser": jiwer_with_whisper}
        compare("3 million words, normalised", data.repeated(raw, WORDS), peers)


if __name__ == "__main__":
    main()
