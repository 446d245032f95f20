"""The options of every command that can run a recogniser."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Self

from fairhear.corpus.options import OfCorpus
from fairhear.options import FilePath, Kind, OnCluster

if TYPE_CHECKING:
    from fairhear.models.source import Model


@dataclass(frozen=True, kw_only=True)
class Recognising(OfCorpus, OnCluster):
    language: Annotated[str, Kind("CODE")] = "auto"
    """The language of the speech, as a code such as en or hi. auto is the one that a Whisper
    fine-tune names, and otherwise en.
    """

    def with_recogniser(self, name: FilePath | None) -> "tuple[Self, Model | None]":
        """These options with their language settled, and the recogniser if one is named."""
        is_auto = self.language == "auto"
        if name is None:
            return replace(self, language="en") if is_auto else self, None

        from fairhear.models.recognisers.whisper_language import UNSTATED
        from fairhear.models.source import Model, find_recogniser

        source = find_recogniser(str(name))
        spoken = source.language if is_auto else self.language
        settled = replace(self, language="en" if spoken == UNSTATED else spoken)
        return settled, Model(source, spoken, self.device)
