"""How much of its 30-second window a Whisper reads if it was tuned on cut windows."""

_WHOLE_FRAMES = 3000
_SAMPLES_A_FRAME = 160
_MARGIN_SAMPLES = 8000
_STEP_FRAMES = 32


def cut_frames(samples: int) -> int:
    """Mel frames for a 16 kHz clip: its length and 0.5 s, rounded up to 0.32 s, at most 30 s."""
    steps = -(-(samples + _MARGIN_SAMPLES) // (_STEP_FRAMES * _SAMPLES_A_FRAME))
    return min(steps * _STEP_FRAMES, _WHOLE_FRAMES)
