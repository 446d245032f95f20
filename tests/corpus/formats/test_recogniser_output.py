"""Recognisers' output as it arrives: a file for each recording or clip, in any maker's format."""

import gzip
import json

import polars as pl
import pytest
import vendor_outputs as outputs
from support import load_corpus

import fairhear
from fairhear import InputError
from fairhear.corpus.formats.text_file import read_text
from fairhear.corpus.formats.transcripts.folder import read_file

CLIP = pl.DataFrame({"id": ["call"], "text": ["good morning thanks email me"]})
# No word matches, so only the times can tell which turn gets what.
TURNS = pl.DataFrame(
    {"id": ["a", "b"], "recording_id": "call", "text": "x", "start": [0, 60], "end": [5, 65]}
)
SPOKEN = ["Good morning.", "Thanks, e-mail me."]


def heard(corpus, hyp, **options):
    return load_corpus(corpus, hyp=hyp, **options).table["hypothesis"].to_list()


def codes(corpus):
    return [note.code for note in corpus.notes]


@pytest.mark.parametrize("maker", outputs.FILES)
def test_every_format_gives_the_same_words(write, maker):
    suffix, content = outputs.FILES[maker]
    file = write(f"out/call.{suffix}", content)
    assert heard(CLIP, file.parent) == [outputs.TEXT]
    assert heard(TURNS, file.parent) == SPOKEN
    if maker != "ctm":
        assert heard(TURNS, file) == SPOKEN


@pytest.mark.parametrize("maker", outputs.JSON)
def test_times_are_in_seconds_and_confidences_are_each_turns(write, maker):
    file = write("call.json", outputs.JSON[maker])
    words = read_file(read_text(file, None)).table
    assert (words["start"].min(), words["end"].max()) == (0, 63.5)
    assert load_corpus(TURNS, hyp=file).table["confidence"].to_list() == [0.5, 1]


@pytest.mark.parametrize(
    "maker", ["whisperx", "assemblyai", "aws", "google", "azure_batch", "seglst", *outputs.OTHERS]
)
def test_as_references_each_calls_numbered_speakers_are_other_people(write, maker):
    suffix, content = outputs.FILES[maker]
    write(f"r/call.{suffix}", content)
    table = fairhear.read(write(f"r/other.{suffix}", content.replace('"call"', '"other"')).parent)
    if maker == "ctm":
        assert table.select("id", "text").rows() == [(n, outputs.TEXT) for n in ("call", "other")]
        return
    assert table["text"].to_list() == SPOKEN * 2
    assert table["recording_id"].to_list() == ["call", "call", "other", "other"]
    assert table["speaker"].n_unique() == 4


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("call.txt", ""),
        ("call.ctm", ""),
        ("call.nlp", "token|speaker\n"),
        ("call.json", "{}"),
        ("call.json", '{"text": "", "segments": []}'),
        ("call.json", '{"totalBilledTime": "15s", "requestId": "7"}'),
        ("call.json", '{"name": "1", "done": true, "response": {"totalBilledTime": "15s"}}'),
        ("call.json", '{"metadata": {"totalBilledDuration": "15s"}}'),
        ("call.json", '{"status": "completed", "audio_url": "a", "text": null, "words": []}'),
        ("call.json", '{"RecognitionStatus": "NoMatch", "Offset": 0, "Duration": 0}'),
        ("call.json", json.dumps(outputs.deepgram([[]]))),
    ],
)
def test_a_file_without_words_is_silence(write, name, content):
    assert heard(TURNS, write(f"out/{name}", content).parent) == ["", ""]


@pytest.mark.parametrize(
    "failure",
    [
        '{"status": "error", "audio_url": "a", "text": null}',
        '{"error": {"code": 3}}',
        '{"RecognitionStatus": "Error", "Offset": 0, "Duration": 0}',
        '{"request_id": "a847f427-4ad5-4d67-9b95-db801e58251c"}',
        '{"metadata": {"speaker": "Ana"}}',
    ],
)
def test_a_failed_job_is_missing_and_not_silence(write, failure):
    corpus = pl.DataFrame({"id": ["a", "b", "c"], "text": "x"})
    write("out/a.json", '{"text": "x"}')
    write("out/b.json", '{"text": "y"}')
    folder = write("out/c.json", failure).parent
    with pytest.raises(InputError, match="No hypothesis for 1 of 3 utterances: c"):
        heard(corpus, folder)
    assert "files-passed-over" in codes(load_corpus(corpus, hyp=folder, missing="skip"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (outputs.JSON["aws"][:-40], "call.json is not valid JSON"),
        (outputs.JSON["aws"].replace("content", "c"), "lacks the key 'content'"),
        (outputs.JSON["deepgram"].replace("62.5", '"soon"'), "a field amiss"),
        (outputs.JSON["seglst"].replace('"0.0"', '"soon"'), "segment 2"),
    ],
)
def test_damaged_json_is_named(write, content, message):
    with pytest.raises(InputError, match=message):
        heard(CLIP, write("out/call.json", content).parent)


def test_a_folder_of_unknown_json_says_what_is_known(write):
    write("out/a.json", '{"monologues": []}')
    with pytest.raises(InputError, match="no finished transcript of Whisper"):
        heard(CLIP, write("out/b.json", '{"monologues": []}').parent)


@pytest.mark.parametrize("key", ["segments", "results", "words"])
def test_a_table_under_a_makers_key_is_still_a_table(write, key):
    rows = [{"id": "u1", "text": "go", "start": 0}, {"id": "u2", "text": "up", "start": 1}]
    table = fairhear.read(write("t.json", json.dumps({key: rows})))
    assert table["id"].to_list() == ["u1", "u2"]


def test_whispers_folder_with_every_format_and_the_audio(write, tone):
    for maker in ("whisper", "srt", "vtt", "txt"):
        suffix, content = outputs.FILES[maker]
        write(f"out/call.{suffix}", content)
    write("out/call.tsv", "start\tend\ttext\n0\t1000\tGood morning.\n")
    write("out/README.txt", "Made on Monday.")
    corpus = load_corpus(TURNS, hyp=tone("out/call.wav").parent)
    assert corpus.table.select("hypothesis", "confidence").rows() == [
        *zip(SPOKEN, [0.5, 1], strict=True)
    ]
    assert "one-format-of-several" in codes(corpus)
    assert not len(corpus.ledger)


@pytest.mark.parametrize(
    "name", ["call.wav.txt", "call.TXT", "call.txt.gz", "day1/call.txt", "call.en-GB.vtt"]
)
def test_a_file_is_known_by_its_name(write, tmp_path, name):
    content = outputs.OTHERS["vtt" if name.endswith("vtt") else "txt"].encode()
    write(f"out/{name}", gzip.compress(content, mtime=0) if name.endswith("gz") else content)
    assert heard(CLIP, tmp_path / "out") == [outputs.TEXT]
    assert heard(TURNS, tmp_path / "out") == SPOKEN
    by_audio = pl.DataFrame({"audio": "/data/day1/call.flac", "offset": [0.0, 60.0], "text": "x"})
    assert heard(by_audio, tmp_path / "out") == SPOKEN


def test_folders_that_disagree_never_join(write, tmp_path):
    write("out/dev/7.txt", "go")
    with pytest.raises(InputError, match="No id in"):
        heard(pl.DataFrame({"audio": ["test/7.wav"], "text": "go"}), tmp_path / "out")


def test_a_clips_file_may_start_with_its_id(write):
    write("out/u1.txt", "u1 go up\n")
    write("out/yes.txt", "yes\n")
    corpus = pl.DataFrame({"id": ["u1", "yes", "7"], "text": "x"})
    assert heard(corpus, write("out/7.txt", "7 up").parent) == ["go up", "yes", "7 up"]


def test_two_lone_files_pair_whatever_their_names(write):
    reference = write("gold.nlp", outputs.OTHERS["nlp"])
    for hyp in (
        write("a.txt", "Good\nmorning. Thanks,\nGood me."),
        write("b.json", outputs.JSON["aws"]),
    ):
        assert heard(reference, hyp)[0] == SPOKEN[0]


def test_whisper_cpp_may_cut_a_letter_or_a_word_in_two(write):
    segments = [{"text": " Grüß"}, {"text": " Go", "tokens": [{"text": "?"}]}, {"text": "tt"}]
    content = json.dumps({"systeminfo": "", "transcription": segments}, ensure_ascii=False)
    assert heard(CLIP, write("call.json", content.encode().replace(b"?", b"\xc3"))) == ["Grüß Gott"]


def test_channels_go_to_their_own_rows_or_are_merged_by_phrase(write):
    left = [(0, 0.0, 0.4, "so"), (0, 0.4, 0.8, "I"), (0, 0.8, 1.2, "said")]
    right = [(1, 0.3, 0.6, "go"), (1, 0.7, 1.0, "on")]
    file = write("call.json", json.dumps(outputs.deepgram([left, right])))
    assert heard(CLIP, file) == ["so I said go on"]
    stm = write("r.stm", "call B bo 0 1 x\ncall A al 0.2 2 y\n")
    assert heard(stm, file) == ["go on", "so I said"]


NLP = """token|speaker|ts|endTs|punctuation|case|tags|wer_tags
Acme|0||||UC|[]|['5']
Inc|0|||,|UC|[]|['5']
in|0||||LC|[]|[]
fiscal|0||||LC|[]|['6']
2020|0||.|.|CA|['0:YEAR']|['0', '6']
|1|||.|LC|[]|[]
*|0||||LC|['9:FALLBACK']|[]
thanks|1||||LC|[]|[]
"""
KINDS = {"0": {"entity_type": "YEAR"}, "5": {"entity_type": "ORG"}, "6": {"entity_type": "DATE"}}


def entities(table):
    return [[tuple(tag.values()) for tag in row] for row in table["entities"].to_list()]


def test_nlp_tokens_turns_and_entities(write, tmp_path):
    table = fairhear.read(write("r/a.nlp", NLP))
    assert table.select("id", "speaker", "text").rows() == [
        ("a-0001", "a:0", "Acme Inc in fiscal 2020 *"),
        ("a-0002", "a:1", "thanks"),
    ]
    assert entities(table) == [[("YEAR", "2020")], []]
    write("r/a.wer_tag.json", json.dumps(KINDS))
    tagged = [[("ORG", "Acme Inc"), ("DATE", "fiscal 2020"), ("YEAR", "2020")], []]
    assert entities(fairhear.read(tmp_path / "r")) == tagged
    for name in ("c.csv", "c.jsonl", "c.parquet", "c.xlsx"):
        assert (
            entities(fairhear.read(fairhear.convert(tmp_path / "r", out=tmp_path / name).out))
            == tagged
        )


@pytest.mark.parametrize("values", [["few", "many"], [1, 2], [["a"], []], ['["a"]', "[]"]])
def test_a_users_own_column_of_entities_is_metadata(values):
    table = fairhear.read(pl.DataFrame({"id": ["a", "b"], "entities": values}))
    assert table["source_entities"].to_list() == values


@pytest.mark.parametrize("line", ["go|0|1", "go|0|1,5|||LC|[]|[]"])
def test_a_bad_nlp_line_is_named(write, line):
    with pytest.raises(InputError, match=r"a\.nlp, line 10"):
        fairhear.read(write("a.nlp", NLP + line))


def test_seglst_keeps_named_speakers_across_sessions_and_its_other_keys(write):
    segments = [
        {"session_id": s, "speaker": who, "words": "go", "start_time": at, "room": "hall"}
        for s, who, at in [("s1", "P05", "0:01:00.50"), ("s1", "P05", 2), ("s2", "P05", 0)]
    ]
    table = fairhear.read(write("r.json", json.dumps(segments)))
    assert table.select("id", "speaker", "offset", "room").rows() == [
        ("s1-0001", "P05", 2, "hall"),
        ("s1-0002", "P05", 60.5, "hall"),
        ("s2", "P05", 0, "hall"),
    ]


RECOGS = """19-198-0-7:\tref=["IT'S", 'LATE']
19-198-0-7:\thyp=[]
19-198-0-7:\ttimestamp_hyp=[]
19-198-1-8:\tref=go up
19-198-1-8:\thyp=go op
"""


def test_icefall_recogs_as_a_corpus_and_as_hypotheses(write):
    file = write("recogs-test-clean-greedy.txt", RECOGS)
    score = fairhear.score(file)
    assert (score.words, score.deletions, score.substitutions) == (4, 2, 1)
    for ids in (["19-198-0-7", "19-198-1-8"], ["19-198-0", "19-198-1"]):
        assert heard(pl.DataFrame({"id": ids, "text": "x"}), file) == ["", "go op"]
    for broken in (RECOGS + "19-198-2-9:\tref=[]\n", RECOGS + "19-198-2-9:\tref=['go\n"):
        with pytest.raises(InputError, match="line 6"):
            fairhear.read(write("recogs.txt", broken))


def subtitles(write, *cues):
    body = "".join(f"\n00:0{n}.000 --> 00:0{n + 1}.000\n{cue}\n" for n, cue in enumerate(cues))
    return load_corpus(write("a.vtt", "WEBVTT\n" + body))


@pytest.mark.parametrize(
    "style", ["<v {}>", "{}: ", "[{}]: ", ">> {}: ", "- {}:\n", "<i>{}:</i> ", "({}): "]
)
@pytest.mark.parametrize("names", [("Ana de Souza", "Stephen"), ("ANA", "DR. LEE")])
def test_names_in_cues_are_speakers_and_not_words(write, style, names):
    first, second = (style.format(name) for name in names)
    corpus = subtitles(write, first + "Go up.", "Remember: turn left.", second + "At 10:30?")
    assert corpus.table.select("speaker", "text").rows() == [
        (names[0], "Go up. Remember: turn left."),
        (names[1], "At 10:30?"),
    ]


@pytest.mark.parametrize(
    "line", ["Here is the thing: go.", "Paris: a city.", "Step 1: go.", "NOTE: go.", "-5 degrees"]
)
def test_spoken_words_before_a_colon_stay(write, line):
    assert subtitles(write, "Well.", line).table["text"].to_list() == [f"Well. {line}"]


def test_a_doubtful_name_is_noted(write):
    assert "names-may-be-words" in codes(subtitles(write, "Well.", "Paris: a city."))


def test_cues_repeated_to_underline_each_word_count_once(write):
    cues = [
        "<u>No</u> way",
        "No way",
        "No <u>way</u>",
        "<u>No</u> way",
        "No <u>way</u>",
        "Go",
        "Go",
    ]
    assert subtitles(write, *cues).table["text"].to_list() == ["No way No way Go Go"]


def test_a_folder_of_corpora_is_not_one_of_transcripts(write, tmp_path):
    for name in ("train/text", "lang/words.txt", "lang/phones.txt", "lang/oov.txt"):
        write(f"data/{name}", "u1 go")
    with pytest.raises(InputError, match="not one corpus by itself"):
        fairhear.read(tmp_path / "data")


def test_a_recording_is_one_in_any_case(write):
    assert heard(TURNS, write("h.ctm", "CALL A 0 1 go\ncall A 61 1 up\n")) == ["go", "up"]


def test_failed_jobs_may_outnumber_the_others(write):
    write("out/a.json", '{"text": "x"}')
    write("out/b.txt", '{"error": {"message": "Too many requests"}}')
    for name in "cd":
        folder = write(f"out/{name}.json", '{"error": {"code": 3}}').parent
    with pytest.raises(InputError, match="No hypothesis for 3 of 4 utterances: b, c, d"):
        heard(dict.fromkeys("abcd", "x"), folder)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("call.txt", "[00:00.000 --> 00:01.000]  Good morning.\n[01:02.000 --> 01:03.500] {}"),
        ("call.txt", "00:00:00 Good morning.\n00:01:02 {}"),
        ("call.txt", "0:00\nGood morning.\n1:02\n{}"),
        ("call.txt", "[00:00:00] Speaker 1: Good morning.\n[00:01:02] Speaker 2: {}"),
        ("call.txt", "Ana Ruiz  0:00\nGood morning.\n\nBo  1:02\n{}"),
        ("call.txt", "Ana (00:00): Good morning.\nBo (01:02): {}"),
        ("call.txt", '{"text": "Good morning. {}"}'),
        ("call.json", '[{"start": 0, "text": " Good morning."}, {"start": 62, "text": " {}"}]'),
    ],
)
def test_what_an_export_adds_is_not_words(write, name, content):
    folder = write(f"out/{name}", content.replace("{}", SPOKEN[1])).parent
    assert heard(CLIP, folder) == [outputs.TEXT]


@pytest.mark.parametrize("text", ["10:30 is fine", "10:30 is fine\n9:15 is not", "Leave 10:30"])
def test_a_spoken_time_stays(write, text):
    assert heard(CLIP, write("out/call.txt", text).parent) == [text.replace("\n", " ")]


def test_names_and_times_beside_audio_are_not_words(write, tone):
    tone("clips/call.wav")
    corpus = load_corpus(write("clips/call.txt", "0:00 ANA: Hello.\n0:04 BO: Thanks.").parent)
    assert corpus.table["text"].to_list() == ["Hello. Thanks."]
    assert {"times-in-lines", "names-in-lines"} <= set(codes(corpus))


DIALOGUE = ["good morning to you", "thank you very much", "how are things", "all is well"]
SIDES = pl.DataFrame({"recording_id": "call", "speaker": ["Ana", "Bo"] * 2, "text": DIALOGUE})


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3)])
def test_channels_without_word_times_take_turns_by_their_results(write, order):
    results = [
        {"alternatives": [{"transcript": DIALOGUE[n]}], "channelTag": 1 + n % 2}
        | {"resultEndTime": f"{n + 1}s"}
        for n in order
    ]
    assert heard(SIDES, write("out/call.json", json.dumps({"results": results})).parent) == DIALOGUE


def test_a_channel_that_nearly_repeats_another_is_read_once(write):
    phrases = [
        {"channel": side, "offsetInTicks": n * 3e7, "durationInTicks": 2e7}
        | {"nBest": [{"display": text.replace("well", word)}]}
        for side, word in enumerate(["well", "fell"])
        for n, text in enumerate(DIALOGUE)
    ]
    file = write("call.json", json.dumps({"recognizedPhrases": phrases}))
    corpus = load_corpus(SIDES, hyp=file)
    assert corpus.table["hypothesis"].to_list() == DIALOGUE
    assert "channels-alike" in codes(corpus)


@pytest.mark.parametrize(
    ("phrases", "words", "expected"),
    [
        (["Hi there.", "You."], ["hi", "there", "you"], "hi there you"),
        (["今日は"], ["今日|キョウ", "は|ワ"], "今日 は"),
    ],
)
def test_googles_list_of_speakers_words_is_not_more_speech(write, phrases, words, expected):
    listed = {"words": [{"word": word, "speakerTag": 1} for word in words]}
    results = [{"alternatives": [each]} for each in (*({"transcript": p} for p in phrases), listed)]
    assert heard(CLIP, write("call.json", json.dumps({"results": results}))) == [expected]


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["a b", "a b", "a b\nc d", "c d", "c d\ne"], "a b c d e"),
        (["a\na", "a\na", "a\na"], "a a a a a a"),
    ],
)
def test_captions_that_scroll_count_once_and_a_loop_every_time(write, cues, expected):
    text = "".join(
        f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{cue}\n\n" for n, cue in enumerate(cues)
    )
    assert heard(CLIP, write("call.srt", text)) == [expected]
