"""One short call, as each recogniser would write it. The layouts follow the makers' documents."""

import json

# Speaker, start, end, word. Every word has a confidence of 0.5 or 1, by its speaker.
HEARD = [
    (0, 0.0, 0.5, "Good"),
    (0, 0.5, 1.0, "morning."),
    (1, 62.0, 62.5, "Thanks,"),
    (1, 62.5, 63.0, "e-mail"),
    (1, 63.0, 63.5, "me."),
]
TEXT = "Good morning. Thanks, e-mail me."
PHRASES = [HEARD[:2], HEARD[2:]]


def text_of(words):
    return " ".join(word[3] for word in words)


def bare(word):
    return word.strip(".,").lower()


def sure(speaker):
    return 0.5 + speaker / 2


def whisper():
    segments = [
        {
            "id": number,
            "seek": 0,
            "start": words[0][1],
            "end": words[-1][2],
            "text": " " + text_of(words),
            "tokens": [50364, 2205],
            "avg_logprob": -0.2,
            "words": [
                {"word": " " + piece, "start": a, "end": b, "probability": sure(who)}
                for who, a, b, word in words
                for piece in word.replace("-", " -").split()
            ],
        }
        for number, words in enumerate(PHRASES)
    ]
    return {"text": " " + TEXT, "segments": segments, "language": "en"}


def openai_api():
    words = [
        {"word": bare(word), "start": a, "end": b, "probability": sure(who)}
        for who, a, b, word in HEARD
    ]
    return {"task": "transcribe", "duration": 64, "text": TEXT, "words": words}


def whisperx():
    def entry(who, a, b, word):
        return {
            "word": word,
            "start": a,
            "end": b,
            "score": sure(who),
            "speaker": f"SPEAKER_0{who}",
        }

    segments = [
        {"start": p[0][1], "end": p[-1][2], "text": text_of(p), "words": [entry(*w) for w in p]}
        for p in PHRASES
    ]
    return {"segments": segments, "word_segments": [entry(*w) for w in HEARD]}


def whisper_cpp():
    def span(a, b):
        return {"offsets": {"from": round(1000 * a), "to": round(1000 * b)}}

    def tokens(words):
        yield {"text": "[_BEG_]", **span(0, 0), "p": 0.1}
        for who, a, b, word in words:
            for piece in (" " + word[:2], word[2:]):
                yield {"text": piece, **span(a, b), "p": sure(who)}

    segments = [
        {**span(p[0][1], p[-1][2]), "text": " " + text_of(p), "tokens": list(tokens(p))}
        for p in PHRASES
    ]
    return {"systeminfo": "AVX = 1", "result": {"language": "en"}, "transcription": segments}


def deepgram(channels=(HEARD,)):
    def best(words):
        listed = [
            {"word": bare(w), "start": a, "end": b, "confidence": sure(who), "punctuated_word": w}
            for who, a, b, w in words
        ]
        return {"transcript": text_of(words), "confidence": 0.9, "words": listed}

    results = {"channels": [{"alternatives": [best(words)]} for words in channels]}
    return {"metadata": {"channels": len(channels)}, "results": results}


def assemblyai():
    words = [
        {"text": w, "start": int(1000 * a), "end": int(1000 * b), "confidence": sure(who)}
        | {"speaker": "AB"[who], "channel": None}
        for who, a, b, w in HEARD
    ]
    about = {"id": "5f2a", "status": "completed", "audio_url": "call.wav", "utterances": None}
    return about | {"text": TEXT, "words": words}


def aws():
    items = []
    for who, a, b, word in HEARD:
        best = {"confidence": str(sure(who)), "content": word.strip(".,")}
        times = {"start_time": str(a), "end_time": str(b)}
        items.append({**times, "alternatives": [best], "type": "pronunciation"})
        if word[-1] in ".,":
            mark = {"confidence": "0.0", "content": word[-1]}
            items.append({"alternatives": [mark], "type": "punctuation"})
    turns = [{"items": [{"start_time": str(a), "speaker_label": f"spk_{n}"}]} for n, a, *_ in HEARD]
    results = {"transcripts": [{"transcript": TEXT}], "speaker_labels": {"segments": turns}}
    return {"jobName": "j", "results": results | {"items": items}, "status": "COMPLETED"}


def google():
    """With speakers, so that the last result lists every word again."""

    def entry(who, a, b, word):
        return {"startTime": f"{a}s", "endTime": f"{b}s", "word": word, "confidence": sure(who)}

    results = [{"transcript": " " + text_of(p), "words": [entry(*w) for w in p]} for p in PHRASES]
    results.append({"words": [entry(*w) | {"speakerTag": w[0] + 1} for w in HEARD]})
    return {"done": True, "response": {"results": [{"alternatives": [r]} for r in results]}}


def google_v2():
    def entry(who, a, b, word):
        start = {"start_offset": {"seconds": str(int(a)), "nanos": int(a % 1 * 1e9)}} if a else {}
        return start | {"end_offset": f"{b}s", "word": word, "confidence": sure(who)}

    results = [
        {"alternatives": [{"transcript": text_of(p), "words": [entry(*w) for w in p]}]}
        for p in PHRASES
    ]
    inline = {"transcript": {"results": [*results, {"result_end_offset": "64s"}]}}
    return {"results": {"gs://calls/call.wav": {"inline_result": inline}}}


def azure_batch():
    def span(a, b):
        ticks = {"offsetInTicks": a * 1e7, "durationInTicks": (b - a) * 1e7}
        return {"offset": f"PT{a}S", "duration": f"PT{b - a}S", **ticks}

    def best(words):
        listed = [{"word": bare(w), **span(a, b), "confidence": sure(n)} for n, a, b, w in words]
        return {"lexical": bare(text_of(words)), "display": text_of(words), "words": listed}

    phrases = [
        {"recognitionStatus": "Success", "channel": side, "speaker": p[0][0] + 1}
        | {**span(p[0][1], p[-1][2]), "nBest": [best(p)]}
        for side in (0, 1)
        for p in PHRASES
    ]
    return {"combinedRecognizedPhrases": [{"display": TEXT}] * 2, "recognizedPhrases": phrases}


def azure_fast():
    def span(a, b):
        return {"offsetMilliseconds": int(1000 * a), "durationMilliseconds": int(1000 * (b - a))}

    phrases = [
        {**span(p[0][1], p[-1][2]), "text": text_of(p), "confidence": sure(p[0][0])}
        | {"words": [{"text": w, **span(a, b)} for _, a, b, w in p]}
        for p in PHRASES
    ]
    return {"durationMilliseconds": 64000, "combinedPhrases": [{"text": TEXT}], "phrases": phrases}


def seglst():
    return [
        {"session_id": "call", "speaker": f"spk{p[0][0]}", "words": text_of(p)}
        | {"start_time": str(p[0][1]), "end_time": p[-1][2], "confidence": sure(p[0][0])}
        for p in reversed(PHRASES)
    ]


MAKERS = (whisper, openai_api, whisperx, whisper_cpp, deepgram, assemblyai, aws, google, google_v2)
JSON = {make.__name__: json.dumps(make()) for make in (*MAKERS, azure_batch, azure_fast, seglst)}
CUES = ["00:00:00.000 --> 00:00:01.000", "00:01:02.000 --> 00:01:03.500"]
OTHERS = {
    "txt": "[SPEAKER_00]: Good morning.\n[SPEAKER_01]: Thanks, e-mail me.\n",
    "ctm": "".join(f"audio 1 {a} {b - a} {w} {sure(who)}\n" for who, a, b, w in HEARD),
    "nlp": "token|speaker|ts|endTs|punctuation|case|tags\n"
    + "".join(f"{w}|{who}|{a}|{b}|||\n" for who, a, b, w in HEARD),
    "srt": "".join(
        f"{n + 1}\n{CUES[n].replace('.', ',')}\nSpeaker {n}: {text_of(p)}\n\n"
        for n, p in enumerate(PHRASES)
    ),
    "vtt": "WEBVTT\n"
    + "".join(f"\n{CUES[n]}\n<v Speaker {n}>{text_of(p)}\n" for n, p in enumerate(PHRASES)),
}
FILES = {name: ("json", content) for name, content in JSON.items()}
FILES |= {suffix: (suffix, content) for suffix, content in OTHERS.items()}
