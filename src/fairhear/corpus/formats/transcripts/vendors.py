"""The JSON that recognisers and their services write for one recording.

Keys are read in small letters and without underscores, since each maker's clients spell them in
several ways: `startTime`, `start_time`, `StartTime`.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from heapq import merge
from operator import itemgetter
from typing import Any

from fairhear.corpus.formats.tables.json_records import has_record_per_line
from fairhear.corpus.formats.text_file import TextFile
from fairhear.corpus.formats.transcripts.phrases import (
    in_order_of_time,
    number,
    phrase,
    without_echoes,
)
from fairhear.corpus.formats.transcripts.words import Word, of_file
from fairhear.corpus.part import Part
from fairhear.errors import InputError
from fairhear.notes import Note

MAKERS = "Whisper, whisper.cpp, WhisperX, Deepgram, AssemblyAI, AWS, Google or Azure"
Json = dict[str, Any]
_TELLING_KEY = re.compile(
    rb'(?i)"(segments|transcription|results|words|utterances|(recognized|combined)_?phrases|'
    rb'RecognitionStatus)"\s*:'
)
_GOOGLE_BOOKKEEPING = {"totalbilledtime", "requestid", "metadata", "@type", "usinglegacymodels"}
_UNFINISHED = ("error", "failed", "queued", "processing", "inprogress", "running", "notstarted")
_GOOGLE_RESULT = {"alternatives", "resultendtime", "resultendoffset"}
_ROW_KEYS = {"id", "uttid", "utteranceid", "segmentid", "recordingid", "fileid"}
_ROW_KEYS |= {"audio", "audiofilepath", "path", "file", "filename"}
_TICKS, _MILLISECONDS = 1e-7, 1e-3
_TWICE = Note(
    "channels-alike",
    "Some channels have nearly the same words at the same times, as mono sound saved as stereo "
    "does. Only the first of them was read.",
)


def read(file: TextFile, *, expected: bool) -> Part | None:
    """None for JSON of another kind. Only where a transcript is `expected` does bare text count."""
    if not expected and (has_record_per_line(file) or not _TELLING_KEY.search(file.data)):
        return None
    try:
        document = json.loads(file.data, object_hook=_with_plain_keys, strict=False)
    except (ValueError, RecursionError) as error:
        if not expected or str(error).startswith("Extra data"):
            return None
        raise InputError(
            f"{file.path} is not valid JSON ({error}). If it is cut off, fetch it again."
        ) from None
    try:
        if expected and document and all(_has_entries(document, key) for key in ("text", "start")):
            # faster-whisper's segments, saved as they come.
            document = {"segments": document}
        if not (reader := _reader_of(document, expected) if isinstance(document, dict) else None):
            return None
        heard = list(reader(document))
        once = without_echoes(heard)
        return of_file(file.path, in_order_of_time(once), *[_TWICE] * (len(once) < len(heard)))
    except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
        problem = f"lacks the key {error}" if isinstance(error, KeyError) else "has a field amiss"
        raise InputError(
            f"{file.path} looks like a recogniser's JSON, but {problem}. "
            "Give the file as the recogniser wrote it, or its words as plain text."
        ) from None


def _with_plain_keys(entry: Json) -> Json:
    return {_plain(key): value for key, value in entry.items()}


@lru_cache(maxsize=1024)
def _plain(key: str) -> str:
    return key.lower().replace("_", "")


def _reader_of(document: Json, expected: bool) -> Callable[[Json], Iterable[Word]] | None:
    results = document.get("results")
    status = document.get("status") or document.get("recognitionstatus")
    if _plain(str(status)) in _UNFINISHED or document.get("error"):
        return None
    if isinstance(results, dict) and "channels" in results:
        return _deepgram
    if isinstance(results, dict) and ("transcripts" in results or "items" in results):
        return _aws
    if _google_results(document) is not None:
        return _google
    if document.keys() & {"recognizedphrases", "combinedphrases", "recognitionstatus"}:
        return _azure
    if _has_entries(document.get("transcription"), "text"):
        return _whisper_cpp
    if _has_entries(document.get("segments"), "text") and not _names_rows(document["segments"]):
        return _whisper
    if "text" in document and document.keys() & {"audiourl", "acousticmodel", "utterances"}:
        return _assemblyai
    if "text" in document and document.get("words") and _has_entries(document["words"], "text"):
        is_whole = all(isinstance(word.get("end"), int) for word in document["words"])
        return _assemblyai if is_whole else _whisper
    if not expected:
        return (
            _whisper if "text" in document and _has_entries(document.get("words"), "word") else None
        )
    if isinstance(document.get("text"), str):
        return _whisper
    return _google if _is_googles_silence(document.get("response", document)) else None


def _is_googles_silence(reply: Json) -> bool:
    """Nothing, or only a bill. Deepgram's receipt for a job has a `request_id` too."""
    if not isinstance(reply, dict) or not reply.keys() <= _GOOGLE_BOOKKEEPING:
        return False
    is_billed = "totalbilled" in str(reply) or "@type" in reply
    return not reply or is_billed or str(reply.get("requestid")).lstrip("-").isdigit()


def _has_entries(entries: object, key: str) -> bool:
    return isinstance(entries, list) and all(isinstance(e, dict) and key in e for e in entries)


def _names_rows(segments: list[Json]) -> bool:
    """A table may be under `segments` too. Whisper only numbers its own."""
    return any(isinstance(each.get(key), str) for each in segments[:1] for key in _ROW_KEYS)


def _word(entry: Json, text: str, unit: float = 1, **more: Any) -> Word:
    """From the keys that most makers use."""
    sure = next(
        (entry[key] for key in ("confidence", "probability", "score") if key in entry), None
    )
    times = (number(entry.get(key), unit) for key in ("start", "end"))
    word = Word(text, next(times), next(times), number(sure), _name(entry.get("speaker")))
    return word._replace(**more) if more else word


def _name(speaker: object) -> str | None:
    return None if speaker is None else str(speaker)


def _whisper(document: Json) -> Iterator[Word]:
    """Also WhisperX, faster-whisper and OpenAI's API, which lists the words apart."""
    segments = document.get("segments")
    if not segments or (document.get("words") and "text" in document):
        segments = [{"text": "", **document}]
    for segment in segments:
        words = [_word(w, w.get("word", w.get("text"))) for w in segment.get("words") or ()]
        yield from phrase(_word(segment, segment["text"]), words)


def _whisper_cpp(document: Json) -> Iterator[Word]:
    def timed(entry: Json) -> Word:
        times = entry.get("offsets") or {}
        start, end = (number(times.get(key), _MILLISECONDS) for key in ("from", "to"))
        return Word(entry["text"], start, end, number(entry.get("p")), _name(entry.get("speaker")))

    # A segment may end inside a word, as it does with --max-len. The next one then lacks a space.
    segments: list[tuple[Word, list[Word]]] = []
    is_spaced = any(each["text"].startswith(" ") for each in document["transcription"])
    for segment in document["transcription"]:
        whole = timed(segment)
        tokens = [timed(t) for t in segment.get("tokens", ()) if not t["text"].startswith("[_")]
        if is_spaced and segments and re.match(r"\S", whole.word) and segments[-1][0].word:
            before, earlier = segments.pop()
            whole, tokens = (
                before._replace(word=before.word + whole.word, end=whole.end),
                earlier + tokens,
            )
        segments.append((whole, tokens))
    for whole, tokens in segments:
        yield from phrase(whole, tokens)


def _deepgram(document: Json) -> Iterator[Word]:
    for side, channel in enumerate(document["results"]["channels"]):
        for best in channel["alternatives"][:1]:
            words = [
                _word(w, w.get("punctuatedword") or w["word"]) for w in best.get("words") or ()
            ]
            whole = _word(best, "" if words else best["transcript"], side=str(side))
            yield from phrase(whole, words)


def _assemblyai(document: Json) -> Iterator[Word]:
    def timed(entry: Json) -> Word:
        side = entry.get("channel") and str(int(entry["channel"]) - 1)
        return _word(entry, entry["text"] or "", _MILLISECONDS, side=side or None)

    return map(timed, document.get("words") or document.get("utterances") or [document])


def _aws(document: Json) -> Iterator[Word]:
    results = document["results"]
    channels = (results.get("channellabels") or {}).get("channels") or [results]
    # Older jobs list the speakers apart from the words.
    turns = (results.get("speakerlabels") or {}).get("segments") or ()
    voices = {i["starttime"]: i["speakerlabel"] for turn in turns for i in turn.get("items", ())}
    for channel in channels:
        side = channel.get("channellabel", "").removeprefix("ch_") or None
        words: list[Word] = []
        for item in channel.get("items") or ():
            best, start = item["alternatives"][0], item.get("starttime")
            if item.get("type") == "punctuation":
                words[-1:] = [w._replace(word=w.word + best["content"]) for w in words[-1:]]
                continue
            times = number(start), number(item.get("endtime"))
            speaker = item.get("speakerlabel") or voices.get(start)
            words.append(
                Word(best["content"], *times, number(best.get("confidence")), speaker, side)
            )
        yield from words or (Word(each["transcript"]) for each in channel.get("transcripts", ()))


def _google_results(document: Json) -> list[Json] | None:
    """From a response of either version, an operation, or a batch of one file."""
    for key in ("response", "inlineresult", "transcript"):
        if isinstance(document.get(key), dict):
            return _google_results(document[key])
    results = document.get("results")
    if isinstance(results, dict) and len(results) == 1 and next(iter(results)).startswith("gs://"):
        return _google_results(next(iter(results.values())))
    if not isinstance(results, list) or not all(isinstance(each, dict) for each in results):
        return None
    is_google = not results or any(each.keys() & _GOOGLE_RESULT for each in results)
    return results if is_google and not any("text" in each for each in results) else None


def _google(document: Json) -> Iterator[Word]:
    channels: dict[str | None, list[tuple[float, list[Word]]]] = defaultdict(list)
    end = 0.0
    for result in _google_results(document) or ():
        side = str(result["channeltag"] - 1) if result.get("channeltag") else None
        # Unless word times were asked for, only this shows how the channels take turns.
        end = number(result.get("resultendtime", result.get("resultendoffset"))) or end + 1e-6
        for best in (result.get("alternatives") or [])[:1]:
            words = [_google_word(word, side) for word in best.get("words") or ()]
            whole = Word(best.get("transcript", ""), None, None, best.get("confidence") or None)
            earlier = channels[side]
            if earlier and _starts_again(whole, words, [said for _, said in earlier]):
                earlier[:] = [(end, words)]
            else:
                earlier.append((end, list(phrase(whole._replace(side=side), words))))
    results = merge(*channels.values(), key=itemgetter(0))
    return (word for _, words in results for word in words)


def _google_word(word: Json, side: str | None) -> Word:
    start, end = (word.get(f"{key}time", word.get(f"{key}offset")) for key in ("start", "end"))
    speaker = word.get("speakerlabel") or word.get("speakertag") or None
    # Zero is left out of a time, and stands for none in a confidence.
    start = 0 if start is None and end is not None else start
    sure = word.get("confidence") or None
    # A Japanese word has its readings after a bar.
    text = word["word"].partition("|")[0]
    return Word(text, number(start), number(end), number(sure), _name(speaker), side)


def _starts_again(whole: Word, words: list[Word], earlier: list[list[Word]]) -> bool:
    """With speakers, Google's result lists every word from the start of the audio."""
    said = [word for each in earlier for word in each if word.word]
    if not said or not words or words[0].speaker is None:
        return False
    if not whole.word and 2 * len(words) >= len(said):
        return True
    if words[0].start is not None and said[-1].end is not None:
        return words[0].start <= (said[0].start or 0)
    texts = " ".join(word.word for word in said).split()
    return [word.word for word in words[: len(texts)]] == texts


def _azure(document: Json) -> Iterator[Word]:
    """Batch and fast transcription, and the reply for short audio."""
    phrases = document.get("recognizedphrases") or document.get("phrases")
    combined = document.get("combinedphrases") or document.get("combinedrecognizedphrases")
    for each in phrases or combined or [document]:
        best = (each.get("nbest") or [each])[0]
        listed = best.get("displaywords") or best.get("words") or ()
        side = _name(each.get("channel"))
        yield from phrase(_azure_word(each | best)._replace(side=side), [*map(_azure_word, listed)])


def _azure_word(entry: Json) -> Word:
    keys = ("display", "displaytext", "text", "word", "lexical")
    text = next((entry[key] for key in keys if entry.get(key)), "")
    units = {"inticks": _TICKS, "milliseconds": _MILLISECONDS}
    # Fast transcription, which alone says `text`, once gave milliseconds as a bare number.
    bare = _MILLISECONDS if "text" in entry else _TICKS
    suffix, unit = next(((s, u) for s, u in units.items() if f"offset{s}" in entry), ("", bare))
    start, length = (number(entry.get(key + suffix), unit) for key in ("offset", "duration"))
    end = None if start is None or length is None else start + length
    return Word(text, start, end, number(entry.get("confidence")), _name(entry.get("speaker")))
