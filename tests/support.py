"""Paths and helpers that tests in every folder use."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORPORA = ROOT.parent / "shared" / "corpora"

needs_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason="the public corpora are not here")


def run_cli(*arguments, **options):
    command = [sys.executable, "-m", "fairhear", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


SYNTHETIC = ROOT / "examples" / "synthetic"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
