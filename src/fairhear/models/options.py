"""The options of every command that can run a recogniser."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Self

from fairhear.corpus.options import OfCorpus
from fairhear.options import MODELS, FilePath, Kind, OnCluster, choice

if TYPE_CHECKING:
    from fairhear.models.source import Model


@dataclass(frozen=True, kw_only=True)
class Recognising(OfCorpus, OnCluster):
    language: Annotated[str, Kind("CODE")] = "auto"
    """The language of the speech, as a code such as en or hi. auto is the one that a Whisper
    fine-tune names, and otherwise en.
    """
    precision: Annotated[str, choice("auto", "float32", "bfloat16", "float16"), MODELS] = "auto"
    """The recogniser's arithmetic. auto is float32 on a CPU, and half precision on a GPU."""

    def with_recogniser(self, name: FilePath | None) -> "tuple[Self, Model | None]":
        """These options with language and precision settled, and the recogniser if one is named."""
        is_auto = self.language == "auto"
        if name is None:
            return replace(self, language="en") if is_auto else self, None

        from fairhear.models.precision import settled_precision
        from fairhear.models.recognisers.whisper_language import UNSTATED
        from fairhear.models.source import Model, find_recogniser

        source = find_recogniser(str(name))
        spoken = source.language if is_auto else self.language
        precision = settled_precision(self.precision, source, self.device, bool(self.scheduler))
        language = "en" if spoken == UNSTATED else spoken
        settled = replace(self, language=language, precision=precision)
        return settled, Model(source, spoken, self.device, precision=precision)
