"""AdamW, with Muon's orthogonalised steps for the hidden matrices of a network trained afresh."""

from typing import Any

import torch
from torch import Tensor

from fairhear.training.learners.base import Learner

_WARM_UP, _WEIGHT_DECAY, _MOMENTUM = 0.1, 0.05, 0.9
# A cohort's vector starts at zero, and would barely move at a rate that suits pretrained weights.
_COHORT_RATE = 30


class Optimiser:
    """The rate rises to `peak` over the first tenth of the run, and then falls to zero."""

    def __init__(self, learner: Learner, peak: float, updates: int, dtype: torch.dtype) -> None:
        self._peak, self._updates, self._dtype = peak, updates, dtype
        self.weights: dict[str, Tensor] = {
            name: w for name, w in learner.named_parameters() if w.requires_grad
        }
        self._momenta = {
            name: torch.zeros_like(weight)
            for name, weight in self.weights.items()
            if learner.takes_orthogonal_steps(name) and weight.ndim == 2
        }
        groups: dict[tuple[int, float], list[tuple[str, Tensor]]] = {}
        for name, weight in self.weights.items():
            if name not in self._momenta:
                pace = _COHORT_RATE if "cohort_input" in name else 1
                decay = _WEIGHT_DECAY if weight.ndim > 1 else 0.0
                groups.setdefault((pace, decay), []).append((name, weight))
        self._adam = torch.optim.AdamW(
            [{"params": own, "pace": p, "weight_decay": d} for (p, d), own in groups.items()],
            betas=(_MOMENTUM, 0.98),
            fused=True,
        )

    @torch.no_grad()
    def step(self, done: float) -> None:
        """`done` is the share of the run that lies behind."""
        rising, falling = (done + 1 / self._updates) / _WARM_UP, (1 - done) / (1 - _WARM_UP)
        rate = self._peak * min(rising, 1, falling)
        for group in self._adam.param_groups:
            group["lr"] = rate * group["pace"]
        self._adam.step()
        for name, momentum in self._momenta.items():
            weight = self.weights[name]
            assert weight.grad is not None
            ahead = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
            # Scaled to the typical size of an AdamW step, so that one rate serves both.
            size = 0.2 * max(weight.shape) ** 0.5 * rate
            weight.mul_(1 - rate * _WEIGHT_DECAY)
            weight.sub_(_orthogonal(ahead.to(self._dtype)), alpha=size)
        for weight in self.weights.values():
            weight.grad = None

    def state(self) -> dict[str, Tensor]:
        """The weights and all that their next steps depend on."""
        tensors = {f"weight/{name}": weight for name, weight in self.weights.items()}
        tensors |= {f"momentum/{name}": momentum for name, momentum in self._momenta.items()}
        for place, parts in self._adam.state_dict()["state"].items():
            tensors |= {f"adam/{place}/{part}": value for part, value in parts.items()}
        return tensors

    @torch.no_grad()
    def load(self, tensors: dict[str, Tensor]) -> None:
        for key, own in self.state().items():
            own.copy_(tensors[key])
        moments: dict[int, dict[str, Any]] = {}
        for key, value in tensors.items():
            if key.startswith("adam/"):
                _, place, part = key.split("/")
                moments.setdefault(int(place), {})[part] = value.clone()
        self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})


def _orthogonal(matrix: Tensor) -> Tensor:
    """Its singular values brought near to 1, by Jordan et al.'s Newton-Schulz iteration.

    torch.optim.Muon always does this in bfloat16, which most CPUs can only emulate.
    """
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = gram.addmm(gram, gram, beta=-4.775, alpha=2.0315)
        matrix = matrix.addmm(polynomial, matrix, beta=3.4445)
    return matrix
