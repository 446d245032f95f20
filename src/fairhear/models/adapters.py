"""PEFT adapters, which are merged into the weights of the model that they adapt."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairhear.errors import InputError
from fairhear.models.model_files import folder_with_weights
from fairhear.models.source import ADAPTER_CONFIG, ModelSource


@contextmanager
def weights_under(source: ModelSource) -> Iterator[ModelSource]:
    """The model without its adapter."""
    if source.base:
        yield source.base
        return
    # transformers would attach an adapter that lies beside the weights, in a way that cannot be
    # merged, and would then report only the adapter's missing weights.
    with TemporaryDirectory() as folder:
        for file in folder_with_weights(source.name, source.revision).iterdir():
            if file.name != ADAPTER_CONFIG:
                Path(folder, file.name).symlink_to(file.resolve())
        yield replace(source, name=folder, is_adapted=False)


def merge_adapter(network: Any, source: ModelSource) -> Any:
    if find_spec("peft") is None:
        raise InputError(f"{source.name} is a PEFT adapter. Run: pip install peft")
    from peft import PeftModel

    options: Any = {} if Path(source.name).is_dir() else {"revision": source.revision}
    try:
        with warnings.catch_warnings():
            # PEFT goes on without the weights that it cannot match, which gives the base's text.
            warnings.filterwarnings("error", "Found missing adapter keys")
            adapted: Any = PeftModel.from_pretrained(
                network, source.name, torch_device="cpu", **options
            )
        return adapted.merge_and_unload()
    except Exception as error:  # As for any damaged model, the type depends on the file.
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"Cannot apply the adapter in {source.name}: {cause}. "
            "Merge it with PEFT's merge_and_unload(), and give the saved model."
        ) from None
