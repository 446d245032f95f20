"""Paths and helpers that tests in every folder use."""

import os
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from fairhear.corpus import load
from fairhear.corpus.options import Reading
from fairhear.scoring.normalize import get_normalizer
from fairhear.scoring.options import Scoring
from fairhear.scoring.turns import TurnCutter

ROOT = Path(__file__).parents[1]
CORPORA = Path(os.environ.get("FAIRHEAR_CORPORA") or ROOT.parent / "shared" / "corpora").resolve()

# scripts/prepare_corpora.py writes this file last.
needs_corpora = pytest.mark.skipif(
    not (CORPORA / "speechocean762" / "sample.parquet").is_file(),
    reason="set FAIRHEAR_CORPORA to a folder that scripts/prepare_corpora.py has filled",
)


def run_cli(*arguments, **options):
    command = [sys.executable, "-m", "fairhear", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@contextmanager
def file_size_limit(size):
    """A write past this many bytes fails, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


SYNTHETIC = ROOT / "examples" / "synthetic"
WAV2VEC2 = "facebook/wav2vec2-base-960h"


def load_corpus(source, *, hyp=None, missing="error", **reading):
    """With the reading options as keywords, as the commands take them."""
    missing = missing and Scoring(missing=missing).missing
    cut = TurnCutter(get_normalizer("default", reading.get("language", "en")))
    return load.load_corpus(source, Reading(**reading), hyp=hyp, missing=missing, cut=cut)
