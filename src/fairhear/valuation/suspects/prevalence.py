"""How many of a corpus's transcripts are wrong, from each one's likelihood ratio."""

from dataclasses import dataclass

import numpy as np

from fairhear.arrays import Floats

_SHARES = np.arange(2001) / 2000
# Of a chi-squared with one degree of freedom, halved: the drop that bounds a 95% interval.
_DROP = 1.92
# No one transcript is proof: a recogniser or an aligner can fail in a way that was never planted.
_SUREST = 9.0
_STEP = 0.05
_MOST_IF_CLEAN = 0.02


@dataclass(frozen=True)
class Prevalence:
    share: float
    interval: tuple[float, float]
    utterances: int
    """That were judged."""

    @property
    def count(self) -> int:
        return round(self.share * self.utterances)

    @property
    def looks_clean(self) -> bool:
        return self.interval[0] == 0 and self.interval[1] < _MOST_IF_CLEAN

    def to_dict(self) -> dict[str, object]:
        own = {"count": self.count, "looks_clean": self.looks_clean}
        return vars(self) | own | {"interval": list(self.interval)}


def estimate_prevalence(log_ratios: Floats) -> Prevalence:
    """The share at which the mixture of right and wrong transcripts is likeliest."""
    bounded = np.clip(log_ratios, -_SUREST, _SUREST)
    levels, counts = np.unique(np.round(bounded / _STEP), return_counts=True)
    likelihood = np.log1p(_SHARES[:, None] * np.expm1(levels * _STEP)) @ counts
    plausible = _SHARES[likelihood >= likelihood.max() - _DROP]
    interval = float(plausible[0]), float(plausible[-1])
    return Prevalence(float(_SHARES[likelihood.argmax()]), interval, len(log_ratios))
