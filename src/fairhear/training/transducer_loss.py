"""The transducer loss of Graves (2012), in torch operations alone, so it runs on CPUs and GPUs."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

# Stand-ins for log 0, which would give NaN in a difference. A step's is mild, because steps are
# summed over time.
_IMPOSSIBLE, _LEAST_STEP = -1e30, -1e6


def transducer_loss(
    logits: Tensor, targets: Tensor, logit_lengths: Tensor, target_lengths: Tensor, blank: int = 0
) -> Tensor:
    """For each utterance, minus the log of the summed probability of all its alignments.

    `logits` is batch by time by (longest target + 1) by classes, before the softmax. `targets` is
    batch by longest target. Whatever lies beyond an utterance's lengths is ignored.
    """
    if logits.ndim != 4 or targets.shape != (len(logits), logits.shape[2] - 1):
        raise ValueError(
            f"Logits of shape {tuple(logits.shape)} do not fit targets of {tuple(targets.shape)}. "
            "They must be (batch, time, length + 1, classes) and (batch, length)."
        )
    _, times, rows, classes = logits.shape
    sizes = list(zip(logit_lengths.tolist(), target_lengths.tolist(), strict=True))
    if len(sizes) != len(logits) or not all(0 < t <= times and 0 <= u < rows for t, u in sizes):
        raise ValueError(f"Each utterance needs 1 to {times} frames and 0 to {rows - 1} targets.")
    targets, lengths = targets.to(logits.device, torch.long), target_lengths.to(logits.device)
    is_real = torch.arange(rows - 1, device=logits.device) < lengths[:, None]
    is_wrong = (targets < 0) | (targets >= classes) | (targets == blank)
    if not 0 <= blank < classes or (is_real & is_wrong).any():
        raise ValueError(f"The blank and the targets must differ, and lie in 0 to {classes - 1}.")
    following = torch.nn.functional.pad(targets.where(is_real, 0), (0, 1))
    losses: Tensor = _Loss.apply(logits, following, sizes, blank)  # type: ignore[no-untyped-call]
    return losses


class _Loss(torch.autograd.Function):
    """Works an utterance at a time: that skips the padding, and keeps temporaries in the cache."""

    @staticmethod
    def forward(
        context: Any, logits: Tensor, following: Tensor, sizes: list[tuple[int, int]], blank: int
    ) -> Tensor:
        exact = torch.promote_types(logits.dtype, torch.float32)
        places = following[:, None, :, None].expand(-1, logits.shape[1], -1, -1)
        steps = logits.new_zeros((2, *logits.shape[:3]), dtype=exact)
        for row, (times, length) in enumerate(sizes):
            own = row, slice(times), slice(length + 1)
            scores = logits[own].log_softmax(-1, dtype=exact)
            steps[0][own] = scores[..., blank]
            steps[1][own] = scores.gather(-1, places[own])[..., 0]
        blanks, units = steps.clamp(min=_LEAST_STEP).double().transpose(2, 3).contiguous()
        total, shares = _lattice(blanks, units, sizes, with_shares=context.needs_input_grad[0])
        context.save_for_backward(logits, places, shares.transpose(2, 3).to(exact))
        context.sizes, context.blank = sizes, blank
        return -total.to(exact)

    @staticmethod
    @once_differentiable
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None, None, None]:
        logits, places, shares = context.saved_tensors
        by_blank, by_unit = (shares * upstream[:, None, None])[..., None]
        gradient = torch.empty_like(logits)
        for row, (times, length) in enumerate(context.sizes):
            own = row, slice(times), slice(length + 1)
            part = logits[own].softmax(-1, dtype=shares.dtype).mul_(by_blank[own] + by_unit[own])
            part[..., context.blank] -= by_blank[own][..., 0]
            gradient[own] = part.scatter_add_(-1, places[own], -by_unit[own])
            gradient[row, times:] = 0
            gradient[row, :times, length + 1 :] = 0
        return gradient, None, None, None


def _lattice(
    blanks: Tensor, units: Tensor, sizes: list[tuple[int, int]], *, with_shares: bool
) -> tuple[Tensor, Tensor]:
    """The log probability of all paths, and the share that leaves each node by blank and by unit.

    Both inputs are log probabilities, batch by row by time. Along a row a path takes only blanks,
    so a row is one cumulative sum, and the loop is over the targets and not over time.
    """
    batch, rows, times = blanks.shape
    frames, lengths = torch.tensor(sizes, device=blanks.device).T[..., None, None]
    time = torch.arange(times, device=blanks.device)
    row = torch.arange(rows, device=blanks.device)[:, None]
    units = units.masked_fill((time >= frames) | (row >= lengths), _IMPOSSIBLE)
    ending = blanks.masked_fill((time != frames - 1) | (row != lengths), _IMPOSSIBLE)
    waited = blanks.cumsum(-1) - blanks

    forward = waited.clone()
    for u in range(1, rows):
        arriving = forward[:, u - 1] + units[:, u - 1] - waited[:, u]
        forward[:, u] += arriving.logcumsumexp(-1)
    total = (forward + ending).flatten(1).amax(1)
    if not with_shares:
        return total, blanks.new_zeros(2, 0, 0, 0)

    backward = blanks.new_full((batch, rows + 1, times + 1), _IMPOSSIBLE)
    for u in reversed(range(rows)):
        leaving = torch.maximum(units[:, u] + backward[:, u + 1, :-1], ending[:, u]) + waited[:, u]
        backward[:, u, :-1] = leaving.flip(-1).logcumsumexp(-1).flip(-1) - waited[:, u]
    by_blank = torch.maximum(blanks + backward[:, :-1, 1:], ending)
    by_unit = units + backward[:, 1:, :-1]
    shares = torch.stack([by_blank, by_unit]) + (forward - total[:, None, None])
    # Shares too small to matter would become denormal numbers, which are slow.
    return total, shares.masked_fill(shares < -50, -torch.inf).exp()
