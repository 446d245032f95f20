"""Choose a normaliser, and turn transcripts into the words that were spoken."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from fairhear.errors import InputError
from fairhear.languages import subtags
from fairhear.runtime.user_functions import import_function
from fairhear.scoring.choices import first_reading
from fairhear.scoring.normalize.case import OWN_CASE_RULES, lower_texts
from fairhear.scoring.normalize.fillers import without_fillers
from fairhear.scoring.options import Normalize
from fairhear.scoring.texts import map_batches, map_distinct, tidy


@dataclass(frozen=True)
class Normalizer:
    name: str
    language: str
    apply: Callable[[pl.Series], pl.Series]
    # Python functions gain nothing from threads, and a user's may not be safe in them.
    parallel: bool = True
    makes_choices: bool = False
    fillers: bool = True

    @property
    def settings(self) -> dict[str, str]:
        return {"normalize": self.name, "language": self.language}


def normalize_texts(
    texts: pl.Series, normalize: Normalize = "default", language: str = "en"
) -> pl.Series:
    """Each text as spoken words, with single spaces between them. A null stays null.

    Where a spelling has several readings, such as a number, this gives the most usual one.
    """
    normalizer = get_normalizer(normalize, language)

    def work(batch: pl.DataFrame) -> pl.Series:
        spoken = normalizer.apply(batch.to_series())
        return tidy(first_reading(spoken) if normalizer.makes_choices else spoken)

    table = texts.cast(pl.String).to_frame()
    return pl.concat(map_batches(work, table, parallel=normalizer.parallel)).alias(texts.name)


def get_normalizer(
    normalize: Normalize | Normalizer, language: str, *, fillers: bool = True
) -> Normalizer:
    if isinstance(normalize, Normalizer):
        return normalize
    chosen = _named(normalize, _language_code(language))
    if fillers:
        return chosen
    remove = without_fillers(chosen.language)
    return replace(chosen, apply=lambda texts: remove(chosen.apply(texts)), fillers=False)


def _named(normalize: Normalize, language: str) -> Normalizer:
    if callable(normalize):
        module = getattr(normalize, "__module__", None) or type(normalize).__module__
        name = getattr(normalize, "__qualname__", type(normalize).__qualname__)
        return _from_function(f"{module}:{name}", language, normalize)
    if normalize == "none":
        return Normalizer("none", language, lambda texts: texts)
    if normalize == "lower":
        return Normalizer("lower", language, partial(lower_texts, language=language))
    if normalize == "default":
        from fairhear.scoring.normalize.spoken import spoken_words

        apply = partial(spoken_words, language=language)
        return Normalizer("default", language, apply, makes_choices=True)
    if normalize == "whisper":
        from whisper_normalizer.basic import BasicTextNormalizer
        from whisper_normalizer.english import EnglishTextNormalizer

        function = EnglishTextNormalizer() if language == "en" else BasicTextNormalizer()
        whisper = _from_function("whisper", language, function)
        if language not in OWN_CASE_RULES:
            return whisper
        return replace(whisper, apply=lambda texts: whisper.apply(lower_texts(texts, language)))
    if isinstance(normalize, str) and ":" in normalize:
        return _from_function(normalize, language, import_function(normalize, "normaliser"))
    raise InputError(
        f"There is no normaliser {normalize!r}. "
        "Use default, whisper, lower, none, or module:function for your own."
    )


def _language_code(language: str) -> str:
    code = subtags(language)[0]
    if not re.fullmatch("[a-z]{2,3}", code):
        raise InputError(f"{language!r} is not a language code. Use one such as en, hi or zh-TW.")
    return code


def _from_function(name: str, language: str, function: Callable[[str], str]) -> Normalizer:
    def checked(text: str) -> str:
        try:
            result: object = function(text)
        except Exception as error:
            raise InputError(
                f"The normaliser {name} failed on {text[:60]!r} ({type(error).__name__}: {error})."
            ) from error
        if not isinstance(result, str):
            raise InputError(
                f"The normaliser {name} returned {type(result).__name__} for {text[:60]!r}. "
                "It must return the text as a string."
            )
        return result

    return Normalizer(name, language, partial(map_distinct, change=checked), parallel=False)
