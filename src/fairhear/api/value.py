"""`fairhear.value`."""

from typing import Unpack

from fairhear.api.arguments import check_choice, whole_number
from fairhear.corpus.audio import require_audio
from fairhear.corpus.ledger import Ledger
from fairhear.corpus.load import Corpus, load_corpus
from fairhear.corpus.options import FilePath, ReadOptions, Source
from fairhear.corpus.speakers import INDEPENDENT
from fairhear.errors import InputError, counted
from fairhear.models.listen import Model
from fairhear.models.source import DEFAULT_ENCODER, ModelSource, find_model
from fairhear.runtime.results_folder import RESULT, Content, ResultsFolder, as_json
from fairhear.scoring.normalize import get_normalizer
from fairhear.valuation.frames import label_frames
from fairhear.valuation.proxy import value_frames
from fairhear.valuation.result import Values
from fairhear.valuation.utterances import frame_table, unvalued, utterance_table

_FILES = (RESULT, "report.html", "utterances.parquet", "frames.parquet")


def value(
    corpus: Source,
    *,
    validation: Source | None = None,
    model: FilePath | None = None,
    layer: int | None = None,
    labels: str = "auto",
    k: int = 8,
    validation_frames: int | None = None,
    language: str = "en",
    seed: int = 0,
    device: str = "auto",
    out: FilePath | None = None,
    **reading: Unpack[ReadOptions],
) -> Values:
    """The KNN-Shapley value of each frame and utterance, and how doubtful each transcript is.

    `where` selects rows of the corpus alone; the other reading options serve `validation` too.
    """
    check_choice("--labels", labels, ("auto", "phones", "tokens"))
    k, seed = whole_number("--k", k, 1), whole_number("--seed", seed, 0)
    if validation_frames is not None:
        validation_frames = whole_number("--validation-frames", validation_frames, 1)
    is_english = get_normalizer("default", language).language == "en"
    corpora = [load_corpus(corpus, missing=None, **reading)]
    if validation is not None:
        corpora.append(load_corpus(validation, missing=None, **(reading | {"where": None})))
    inputs = [file for each in corpora for file in each.files]
    folder = None if out is None else ResultsFolder.claim(out, "value", _FILES, inputs)
    for each in corpora:
        require_audio(each.table)
    if model is None and not is_english:
        raise InputError(f"The default model is English. Give --model a CTC model for {language}.")
    source = find_model(DEFAULT_ENCODER if model is None else str(model))
    layer, labels = _settle_layer(source, layer), _settle_labels(source, labels, is_english)

    encoder = Model(source, language, device)
    train, *valid = (
        label_frames(each.table, encoder, layer, labels, name)
        for each, name in zip(corpora, ("the corpus", "the validation corpus"), strict=False)
    )
    proxy = value_frames(train, valid[0] if valid else None, k, validation_frames, seed)
    frames = frame_table(train, proxy.values)
    ledger = train.ledger + unvalued(frames)
    shared = _shared_speakers(corpora)
    result = Values(
        utterances=utterance_table(train, frames, ledger),
        frames=frames,
        checks=proxy.checks,
        hours=train.hours,
        shared_speakers=shared,
        ledger=ledger,
        validation_ledger=valid[0].ledger if valid else Ledger(),
        notes=_notes(corpora, shared),
        settings={
            "corpus": list(corpora[0].names),
            "validation": list(corpora[1].names) if valid else None,
            "where": reading.get("where"),
            "model": source.to_dict(),
            "layer": layer,
            "labels": labels,
            "k": k,
            "validation_frames": validation_frames,
            "normalize": "default",
            "language": language,
            "seed": seed,
        },
        out=None if folder is None else str(folder.path),
    )
    if folder:
        folder.write(_contents(result))
    return result


def _settle_layer(source: ModelSource, layer: int | None) -> int:
    if source.kind in ("xvector", "ge2e"):
        raise InputError(f"{source.name} describes speakers, not frames. Give a speech encoder.")
    if layer is None:
        return round(2 * source.layers / 3)
    if whole_number("--layer", layer, 0) > source.layers:
        raise InputError(f"--layer {layer}: {source.name} has layers 0 to {source.layers}.")
    return int(layer)


def _settle_labels(source: ModelSource, labels: str, is_english: bool) -> str:
    if labels == "auto":
        labels = "phones" if is_english else "tokens"
    if labels == "phones" and not is_english:
        raise InputError("Phone labels are for English only. Use --labels tokens.")
    if labels == "tokens" and source.kind != "ctc":
        raise InputError(f"Token labels need a CTC model, and {source.name} is not one.")
    return labels


def _shared_speakers(corpora: list[Corpus]) -> tuple[str, ...]:
    if len(corpora) < 2 or not all(each.has_speakers for each in corpora):
        return ()
    ours, theirs = (set(each.table["speaker"].unique()) for each in corpora)
    return tuple(sorted(ours & theirs))


def _notes(corpora: list[Corpus], shared: tuple[str, ...]) -> tuple[str, ...]:
    notes = [note for each in corpora for note in each.notes if note != INDEPENDENT]
    if not all(each.has_speakers for each in corpora):
        notes.append(
            "Without speakers, a frame's neighbours may come from the same person, "
            "which flatters the proxy's accuracy."
        )
    if shared:
        notes.append(
            f"The corpus and the validation corpus share {counted(len(shared), 'speaker')}. "
            "No frame was valued against its own speaker."
        )
    return tuple(dict.fromkeys(notes))


def _contents(result: Values) -> dict[str, Content]:
    from fairhear.report.value_page import render

    tables = (result.utterances.write_parquet, result.frames.write_parquet)
    return dict(zip(_FILES, (as_json(result.to_dict()), render(result), *tables), strict=True))
