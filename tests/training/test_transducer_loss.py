from itertools import combinations

import pytest
import torch

from fairhear.training.transducer_loss import transducer_loss

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def by_enumeration(logits, target, blank):
    """A path is a choice of which of its steps emit a unit. The last step is always a blank."""
    scores = logits.log_softmax(-1)
    steps = len(logits) + len(target)
    paths = []
    for emitting in combinations(range(steps - 1), len(target)):
        time = row = total = 0
        for step in range(steps):
            is_unit = step in emitting
            total = total + scores[time, row, target[row] if is_unit else blank]
            time, row = time + (not is_unit), row + is_unit
        paths.append(total)
    return -torch.stack(paths).logsumexp(0)


def problem(blank=0, scale=1.0, device="cpu"):
    random = torch.Generator().manual_seed(0)
    logits = scale * torch.randn(5, 5, 4, 4, dtype=torch.float64, generator=random)
    targets = (blank + torch.randint(1, 4, (5, 3), generator=random)) % 4
    lengths = torch.tensor([5, 3, 1, 4, 1]), torch.tensor([3, 2, 3, 0, 0])
    return logits.to(device).requires_grad_(), targets.to(device), *lengths


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("blank", "scale"), [(0, 1.0), (3, 1.0), (1, 300.0)])
def test_loss_and_gradient_are_those_of_every_path_summed(device, blank, scale):
    logits, targets, frames, lengths = problem(blank, scale, device)
    losses = transducer_loss(logits, targets, frames, lengths, blank)
    expected = torch.stack(
        [
            by_enumeration(own[:t], target[:u], blank)
            for own, target, t, u in zip(logits, targets, frames, lengths, strict=True)
        ]
    )
    torch.testing.assert_close(losses, expected)
    weights = torch.arange(-2.0, 3.0).to(losses)
    ours, theirs = (torch.autograd.grad(each @ weights, logits) for each in (losses, expected))
    torch.testing.assert_close(ours, theirs)


def test_the_gradient_matches_finite_differences():
    logits, *rest = problem()
    assert torch.autograd.gradcheck(lambda x: transducer_loss(x, *rest), logits, fast_mode=True)


def test_padding_is_ignored_whatever_it_holds():
    logits, targets, frames, lengths = problem()
    expected = transducer_loss(logits, targets, frames, lengths)
    dirty = logits.detach().clone()
    dirty[1, 3:], dirty[1, :, 3:], targets[1, 2] = torch.nan, torch.inf, -100
    losses = transducer_loss(dirty.requires_grad_(), targets, frames, lengths)
    torch.testing.assert_close(losses, expected)
    gradients = map(torch.autograd.grad, (losses.sum(), expected.sum()), (dirty, logits))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 1e-2)])
def test_a_long_utterance_keeps_its_precision(dtype, tolerance):
    torch.manual_seed(0)
    logits = (3 * torch.randn(1, 1000, 201, 5)).to(dtype)
    rest = torch.randint(1, 5, (1, 200)), torch.tensor([1000]), torch.tensor([200])
    results = []
    for each in (logits.double().requires_grad_(), logits.requires_grad_()):
        loss = transducer_loss(each, *rest)
        results.append((loss.item(), torch.autograd.grad(loss, each)[0].double()))
    assert results[1][0] == pytest.approx(results[0][0], rel=1e-6)
    torch.testing.assert_close(results[1][1], results[0][1], atol=tolerance, rtol=0)


def test_a_forbidden_blank_gives_no_nan():
    logits, targets, frames, lengths = problem()
    logits.data[0, 1, 1, 0] = -torch.inf
    loss = transducer_loss(logits, targets, frames, lengths)[0]
    torch.testing.assert_close(loss, by_enumeration(logits[0], targets[0], 0))
    assert torch.autograd.grad(loss, logits)[0].isfinite().all()


def test_inputs_that_do_not_fit_are_refused():
    logits, targets, frames, lengths = problem()
    for inputs in (
        (logits, targets[:, :2], frames, lengths),
        (logits, targets, frames + 1, lengths),
        (logits, targets, frames - 1, lengths),
        (logits, targets * 0, frames, lengths),
        (logits, targets + 4, frames, lengths),
    ):
        with pytest.raises(ValueError, match=r"must|needs"):
            transducer_loss(*inputs)
