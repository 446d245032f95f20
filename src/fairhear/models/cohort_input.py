"""The one-hot cohort input of Dheram et al., for fairhear's models and for your own."""

import torch
from torch import Tensor, nn

from fairhear.table import BOTTOM, TOP, UNKNOWN

__all__ = ["BOTTOM", "TOP", "UNKNOWN", "CohortInput"]


class CohortInput(nn.Module):
    """Tells a layer each utterance's cohort: 0, 1, ... or `UNKNOWN`, whose one-hot is all zeros.

    Without `width` it appends the one-hot to every frame, as the paper does. With it, it adds a
    learned vector instead, which starts at zero and so fits in front of a pretrained layer.
    In training a share `dropout` of utterances go as unknown, so that the model serves those too.
    """

    def __init__(self, width: int | None = None, cohorts: int = 2, dropout: float = 0.2) -> None:
        super().__init__()
        self.cohorts, self.dropout = cohorts, dropout
        self.vectors = None if width is None else nn.Parameter(torch.zeros(cohorts, width))

    def forward(self, frames: Tensor, cohort: Tensor | None = None) -> Tensor:
        """`frames` is batch by time by features, and `cohort` has an integer for each utterance."""
        if cohort is None:
            cohort = torch.full((len(frames),), UNKNOWN, device=frames.device)
        is_wrong = (cohort < UNKNOWN) | (cohort >= self.cohorts)
        if cohort.shape != frames.shape[:1] or is_wrong.any():
            raise ValueError(
                f"Give one cohort for each of the {len(frames)} utterances, "
                f"from 0 to {self.cohorts - 1}, or {UNKNOWN} for unknown."
            )
        one_hot = cohort[:, None] == torch.arange(self.cohorts, device=frames.device)
        if self.training:
            one_hot &= torch.rand(len(frames), 1, device=frames.device) >= self.dropout
        hot = one_hot[:, None].to(frames.dtype)
        if self.vectors is None:
            return torch.cat([frames, hot.expand(-1, frames.shape[1], -1)], dim=-1)
        return frames + hot @ self.vectors.to(frames.dtype)
