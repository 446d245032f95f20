"""What `--precision auto` means. It is settled before any model loads, as cache keys hold it."""

import sys
from importlib.metadata import version

from fairhear.models.source import ModelSource


def settled_precision(wanted: str, source: ModelSource, device: str, on_cluster: bool) -> str:
    if not source.family.takes_precision:
        return "float32"
    if wanted != "auto":
        return wanted
    if on_cluster:
        # This machine's hardware says nothing of the workers'.
        return "bfloat16" if device.startswith("cuda") else "float32"
    # A run that finds everything in the cache should not wait for torch to be imported.
    has_no_gpu = version("torch").endswith("+cpu") and sys.platform != "darwin"
    if device == "cpu" or has_no_gpu:
        return "float32"
    from fairhear.models.devices import best_precision

    return best_precision(device)
