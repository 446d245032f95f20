"""What `everything.py` times."""

from collections.abc import Callable
from dataclasses import dataclass, field

import everything_inputs as sizes
from everything_inputs import Inputs
from everything_peers import RESAMPLES

MODEL = "facebook/wav2vec2-base-960h"
CHILDREN = "age <= 12"

_ROWS, _VOICED_ROWS = (sizes.ROWS, "rows"), (sizes.VOICED_ROWS, "rows")
_HEARD, _TRAINING = (sizes.HEARD_SECONDS, "s of audio"), (sizes.TRAINING_SECONDS, "s of audio")


@dataclass(frozen=True)
class Peer:
    """`package` also names its function in `everything_peers`."""

    package: str
    remark: str = ""
    corpus: Callable[[Inputs], str] | None = None


@dataclass(frozen=True)
class Case:
    """`arguments` gives the function's keywords, with the command's one positional first."""

    command: str
    job: str
    small: tuple[int, str]
    arguments: Callable[[Inputs], dict]
    out: str | None = "out"
    peers: list[Peer] = field(default_factory=list)
    cache: Callable[[Inputs], str] | None = None


def _from_features(inputs):
    return {
        "corpus": f"{inputs.frames}/corpus.parquet",
        "features": f"{inputs.frames}/features.npz",
        "frame_step": sizes.FRAME_STEP,
        "alignments": f"{inputs.frames}/phones.ctm",
        "validation_frames": 2000,
        "figures": False,
    }


def _on_transcripts(**options):
    return lambda inputs: {"corpus": inputs.transcripts, **options}


CASES = [
    Case("score", "default normaliser", _ROWS, _on_transcripts(), "out.json"),
    Case(
        *("score", "no normaliser", _ROWS, _on_transcripts(normalize="none"), None),
        peers=[Peer("werx"), Peer("kaldialign"), Peer("jiwer")],
    ),
    Case(
        *("score", "a thousand keywords", _ROWS),
        lambda inputs: {"corpus": inputs.transcripts, "keywords": inputs.keywords},
        None,
    ),
    Case(
        *("score", "whole calls, from a folder", (sizes.CALLS, "calls")),
        lambda inputs: {"corpus": f"{inputs.calls}/turns.parquet", "hyp": f"{inputs.calls}/heard"},
        None,
    ),
    Case(
        *("transcribe", "wav2vec2-base", _HEARD),
        lambda inputs: {"corpus": inputs.heard_speech, "model": MODEL},
        "out.jsonl",
        peers=[Peer("transformers", "a loop of forward passes")],
    ),
    Case(
        *("audit", "one column", _ROWS, _on_transcripts(by="accent")),
        peers=[
            Peer("fairlearn", f"{RESAMPLES} resamples, given the counts", lambda each: each.counts)
        ],
    ),
    Case("audit", "all columns, and voices", _VOICED_ROWS, lambda each: {"corpus": each.voices}),
    Case("label", "a condition", _ROWS, _on_transcripts(cohort=CHILDREN), "out.parquet"),
    Case(
        *("agreement", "three transcribers", (3 * sizes.TRANSCRIBED_THRICE, "rows")),
        lambda inputs: {"table": inputs.passes, "by": "accent"},
    ),
    Case(
        *("convert", "Lhotse to Kaldi", _ROWS),
        lambda inputs: {"corpus": inputs.lhotse, "to": "kaldi"},
        peers=[Peer("lhotse")],
    ),
    Case("value", "given features, no figures", (sizes.FRAMES, "frames"), _from_features),
    Case(
        *("select", "a fifth", _ROWS),
        lambda inputs: {"corpus": inputs.transcripts, "values": inputs.values, "keep": "20%"},
        "out.parquet",
    ),
    Case(
        "rebalance", "copies", _ROWS, _on_transcripts(cohort=CHILDREN, share="30%"), "out.parquet"
    ),
    Case(
        *("classify", "given vectors", _VOICED_ROWS),
        lambda inputs: {"corpus": inputs.voices, "cohort": CHILDREN},
        "out.json",
    ),
    Case(
        *("train", "small RNN-T, 2 epochs", _TRAINING),
        lambda inputs: {"corpus": inputs.training_speech, "epochs": 2},
    ),
    Case(
        *("train", "wav2vec2-base, 1 epoch", _HEARD),
        lambda inputs: {"corpus": inputs.heard_speech, "model": MODEL, "epochs": 1},
    ),
    Case(
        *("compare", "two systems", _ROWS),
        lambda inputs: {
            "corpus": inputs.transcripts,
            "hyp": [inputs.transcripts, inputs.better_hypotheses],
            "cohort": CHILDREN,
        },
    ),
    Case(
        *("rank", "three systems", _ROWS),
        lambda inputs: {
            "corpus": inputs.transcripts,
            "hyp": [inputs.transcripts, inputs.better_hypotheses, inputs.worse_hypotheses],
        },
    ),
    Case(
        *("explore", "an audit, until it serves", _ROWS),
        lambda inputs: {"results": inputs.audit, "browser": False},
        None,
    ),
    Case(
        *("fix", "whisper-tiny, 6 s of training", (sizes.FIXED_SECONDS, "s of audio")),
        lambda inputs: {
            "corpus": inputs.fixed_speech,
            "model": "openai/whisper-tiny",
            "cohort": "style = 'squeaky'",
            "minutes": 0.1,
        },
    ),
    Case("study", "2 arms, 2 seeds", _TRAINING, lambda inputs: {"config": inputs.study}),
    Case(
        *("cache", "its size", (sizes.CACHE_ENTRIES, "entries"), lambda _: {}, None),
        cache=lambda inputs: inputs.cache,
    ),
]
