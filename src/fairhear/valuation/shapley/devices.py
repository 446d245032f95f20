"""Whether the kernel runs through torch, which is slow to import and may be absent."""

from importlib.metadata import version
from importlib.util import find_spec

from fairhear.arrays import AnyArray
from fairhear.runtime.extras import require_extra

# Pairs times dimensions: about ten seconds on two cores, which would not repay starting a GPU.
_SMALL_WORK = 10**12
_MOST_BYTES = 8 * 10**9


def torch_device(name: str, train: AnyArray, queries: int) -> str | None:
    """None for NumPy. "cpu:0" is the CPU through torch."""
    # Apple's GPUs have no float64.
    if name == "cpu" or name.startswith("mps"):
        return None
    if name != "auto":
        require_extra("models", f"The device {name!r}")
        return name
    if train.size * queries < _SMALL_WORK or train.nbytes > _MOST_BYTES or not find_spec("torch"):
        return None
    if version("torch").endswith("+cpu"):
        return None
    from fairhear.valuation.shapley.gpu import gpu_with_room

    return gpu_with_room(train.nbytes)
