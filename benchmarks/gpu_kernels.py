"""The parts of gpu_check.py that work on arrays: the transducer loss and the Shapley kernel."""

from functools import partial

import numpy as np
import torch
from transducer import inputs

from fairhear.training.transducer_loss import transducer_loss
from fairhear.valuation.shapley import Game, knn_shapley
from fairhear.valuation.shapley.neighbours import nearest

# Batch, frames, targets, classes.
LATTICES = [(16, 150, 20, 256), (8, 200, 40, 1024), (32, 400, 60, 1024)]


def _backward(loss, logits, *rest):
    logits.grad = None
    losses = loss(logits.requires_grad_(), *rest)
    losses.sum().backward()
    return losses.detach(), logits.grad


def transducer(bench):
    shapes = [(3, 12, 4, 9)] if bench.small else LATTICES
    logits, *rest = map(torch.from_numpy, inputs(*shapes[0]))
    expected = _backward(transducer_loss, logits.double(), *rest)
    for dtype, limit in ((torch.float32, 1e-4), (torch.bfloat16, 0.02)):
        placed = (each.to(bench.device) for each in (logits.detach().to(dtype), *rest))
        found = _backward(transducer_loss, *placed)
        for what, ours, exact in zip(("loss", "gradient"), found, expected, strict=True):
            bench.agree(f"{what} in {str(dtype)[6:]}", ours.double().cpu(), exact, limit)
    losses = [transducer_loss]
    try:
        from torchaudio.functional import rnnt_loss

        losses.append(partial(rnnt_loss, blank=0, reduction="none"))
    except (ImportError, OSError):
        pass
    for shape in shapes:
        placed = [torch.from_numpy(each).to(bench.device) for each in inputs(*shape)]
        times = [1000 * bench.seconds(partial(_backward, loss, *placed), 9) for loss in losses]
        peer = "torchaudio's rnnt_loss" if len(times) > 1 else ""
        bench.timed(f"ms, {' × '.join(map(str, shape))}", *times, peer=peer)


def _frames(size, queries, dimensions):
    random = np.random.default_rng(0)
    labels = random.integers(40, size=size + queries)
    vectors = random.standard_normal((len(labels), dimensions), np.float32)
    vectors += 0.2 * random.standard_normal((40, dimensions), np.float32)[labels]
    # Copies tie, and ties go to the lower row.
    vectors[1:20] = vectors[0]
    return vectors[:size], labels[:size], vectors[size:], labels[size:]


def shapley(bench):
    device = "cpu:0" if bench.device == "cpu" else bench.device
    size, queries = (300, 20) if bench.small else (20_000, 500)
    data = train, _, valid, _ = _frames(size, queries, 64)
    groups = {"train_groups": np.arange(size) // 10 % 7, "valid_groups": np.arange(queries) % 7}
    players = {"players": np.arange(size) // 10, "utility": "soft"}
    for what, variant in (("values", {}), ("by players, in groups", groups | players)):
        games = (Game(*data, device=each, **variant) for each in (device, "cpu"))
        ours, cpu = (game.valuation([game.tally()]) for game in games)
        bench.agree(what, ours.values, cpu.values, 1e-6)
        bench.within("votes", np.mean(ours.predictions != cpu.predictions), 0)
    ours, cpu = (nearest(train, valid, 8, device=each)[0] for each in (device, "cpu"))
    bench.within("nearest rows", np.mean(ours != cpu), 0)

    for shape in [(300, 20, 64)] if bench.small else [(100_000, 9600, 768), (10**6, 1920, 256)]:
        data = train, _, valid, _ = _frames(*shape)
        ours = bench.seconds(partial(knn_shapley, *data, device=device), 3)
        unit = f"ms, {' × '.join(f'{n:,}' for n in shape)}"
        bare = bench.seconds(partial(_product, train, valid, device), 3)
        bench.timed(unit, 1000 * ours, 1000 * bare, "the float64 product alone")
        cpu = bench.seconds(partial(knn_shapley, *data, device="cpu"))
        bench.timed(unit, 1000 * ours, 1000 * cpu, "fairhear on the CPU")


def _product(train, valid, device):
    train, valid = (torch.from_numpy(each).to(device).double() for each in (train, valid))
    for block in valid.split(1024):
        block @ train.T


PARTS = {"transducer-loss": transducer, "shapley": shapley}
