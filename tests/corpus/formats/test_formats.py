"""Reading the formats of speech toolkits."""

import gzip
import json

import polars as pl
import pytest
from support import CORPORA, load_corpus, needs_corpora

import fairhear
from fairhear import InputError
from fairhear.audio.clips import clips
from fairhear.table import metadata_columns


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_kaldi_directory(write, tmp_path):
    write("d/text", "007  open  the door \r\n7\n")
    write("d/utt2spk", "7 01\n007 01\nx 02\n")
    write("d/segments", "007 r 1.1 3.3\n7 r 3.5 -1\nx r 0 1 1\n")
    write("d/wav.scp", "r /audio/my talk.wav\nunused /audio/u.wav\n")
    write("d/spk2age", "01 6\n02 43\n")
    write("d/utt2accent.gz", gzip.compress(b"007 Irish English\n"))
    write("d/utt2accent.bak", "007 old\n")
    table = fairhear.read(tmp_path / "d")
    assert table.select("id", "speaker", "text", "offset", "duration", "channel").rows() == [
        ("007", "01", "open  the door", 1.1, 2.2, 0),
        ("7", "01", "", 3.5, None, 0),
        ("x", "02", None, 0, 1, 1),
    ]
    assert set(table["audio"]) == {"/audio/my talk.wav"}
    assert metadata_columns(table) == ["accent", "age"]
    assert table.select("accent", "age").rows() == [("Irish English", 6), (None, 6), (None, 43)]


def test_kaldi_speakers_from_spk2utt(write):
    write("d/spk2utt", "s a b\n")
    assert fairhear.read(write("d/text", "b x\na y\n").parent)["speaker"].to_list() == ["s", "s"]


def test_kaldi_paths_start_at_the_directory_its_parent_or_the_working_directory(
    write, tone, tmp_path, monkeypatch
):
    files = [tone("data/test/a.wav"), tone("data/b.wav"), tone("recipe/c.wav")]
    folder = write("data/test/wav.scp", "a a.wav\nb ./b.wav\nc c.wav\n").parent
    monkeypatch.chdir(tmp_path / "recipe")
    assert fairhear.read(folder)["audio"].to_list() == list(map(str, files))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("text", "a x\n\na y\n", "text, line 3: .* repeats 1 id: a"),
        ("segments", "a r 0 1\nb r 5 2\n", "segments, line 2: .*later end"),
        ("segments", "a r 0\n", "segments, line 1"),
        ("spk2age", "s 5\n", "no utt2spk"),
    ],
)
def test_a_bad_kaldi_file_is_named_with_its_line(write, name, content, message):
    write("d/text", "a x\n")
    with pytest.raises(InputError, match=message):
        fairhear.read(write(f"d/{name}", content).parent)


def test_a_header_or_a_further_column_in_a_text_file_is_not_words(write):
    table = fairhear.read(write("a.txt", "utt_id transcript\nu1 one two\n"))
    assert table.select("id", "text").rows() == [("u1", "one two")]
    with pytest.raises(InputError, match="Add a header row"):
        fairhear.read(write("b.txt", "u1\tone two\t0.9\nu2\t\t0.1\nu3\tthree\t0.8\n"))


@pytest.mark.parametrize(
    ("name", "form"),
    [("a.txt", "{} x\n"), ("a.csv", "id,text\n{},x\n"), ("a.jsonl", '{{"id":"{}","text":"x"}}\n')],
)
def test_joined_files_may_each_have_a_byte_order_mark(write, name, form):
    content = "".join("\ufeff" + form.format(id_) for id_ in ("u1", "u2"))
    assert fairhear.read(write(name, content))["id"].to_list() == ["u1", "u2"]


def test_nemo_is_json_lines_with_ids_from_path_and_offset(write, tone):
    audio = tone("m/wav/a.wav")
    row = {"audio_filepath": "wav/a.wav", "duration": 0.5, "text": "x", "pred_text": "y"}
    table = fairhear.read(write("m/m.json", lines(row | {"offset": 0}, row | {"offset": 0.5})))
    assert table.select("id", "audio", "hypothesis").rows() == [
        ("wav/a.wav", str(audio), "y"),
        ("wav/a.wav@0.5", str(audio), "y"),
    ]
    assert fairhear.read(write("m/one.json", lines(row)))["id"].to_list() == ["wav/a.wav"]


RECORDING = {
    "id": "r",
    "sources": [
        {"type": "file", "channels": [0], "source": "/a/near.wav"},
        {"type": "file", "channels": [1, 2], "source": "/a/far.wav"},
    ],
    "sampling_rate": 16000,
    "num_samples": 1600000,
    "duration": 100,
}
SUPERVISION = {"id": "u", "recording_id": "r", "start": 1.5, "duration": 2, "channel": 2}
CUT = {"id": "c", "start": 10, "duration": 5, "channel": 2, "recording": RECORDING}
CUT |= {"type": "MonoCut", "supervisions": [SUPERVISION | {"text": "x", "custom": {"age": 9}}]}


def test_a_lhotse_supervision_starts_within_its_cut(write):
    table = load_corpus(write("cuts.jsonl", lines(CUT)), hyp={"c": "y"}).table
    assert table.select("id", "audio", "channel", "offset", "duration", "age").rows() == [
        ("u", "/a/far.wav", 1, 11.5, 2, 9)
    ]
    assert table["hypothesis"].to_list() == ["y"]


def test_a_supervision_in_two_windows_counts_once_and_copies_of_a_cut_twice(write):
    window = CUT | {"id": "d", "start": 12, "supervisions": [SUPERVISION | {"start": -0.5}]}
    assert fairhear.read(write("cuts.jsonl", lines(CUT, window)))["id"].to_list() == ["u"]
    copies = fairhear.read(write("cuts.jsonl", lines(CUT, CUT | {"id": "c2"})))
    assert copies["id"].to_list() == ["c-u", "c2-u"]


def test_lhotse_recordings_and_supervisions_find_each_other(write):
    pair = [
        write("m/x_recordings_dev.jsonl.gz", gzip.compress(lines(RECORDING).encode())),
        write("m/x_supervisions_dev.jsonl", lines(SUPERVISION)),
    ]
    for source in (*pair, pair, pair[0].parent):
        assert fairhear.read(source).select("id", "audio").rows() == [("u", "/a/far.wav")]


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        ({"id": "m", "type": "MixedCut", "tracks": []}, "m is a MixedCut"),
        (CUT | {"recording": RECORDING | {"transforms": [{"name": "Speed"}]}}, "transform Speed"),
        (CUT | {"supervisions": [SUPERVISION | {"channel": [0, 1]}]}, r"channels \[0, 1\]"),
    ],
)
def test_what_only_lhotse_can_render_is_refused_by_name_once_audio_is_needed(write, cut, message):
    table = fairhear.read(write("cuts.jsonl", lines(cut)))
    with pytest.raises(InputError, match=message):
        clips(table)


def test_a_broken_lhotse_manifest_is_refused(write):
    with pytest.raises(InputError, match="lacks 'start'"):
        fairhear.read(write("cuts.jsonl", lines(CUT | {"supervisions": [{"id": "u"}]})))


def test_common_voice_release(write, tone):
    audio = tone("en/clips/a.mp3")
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\tgender\n"
    path = write("en/validated.tsv", header + 'c1\ta.mp3\t01\t"Hi"\t2\tfemale_feminine\n')
    write("en/clip_durations.tsv", "clip\tduration[ms]\nb.mp3\t5\na.mp3\t1044\n")
    for source in (path, path.parent):
        assert fairhear.read(source).rows() == [
            ("a.mp3", "c1", str(audio), 1.044, '"Hi"', "01", 2, "female")
        ]


@pytest.mark.parametrize("name", ["../a.wav", "/etc/a.wav", "x/../../a.wav", "C:\\a.wav"])
def test_an_audio_folder_may_name_only_its_own_files(write, name):
    with pytest.raises(InputError, match="must stay inside"):
        fairhear.read(write("f/metadata.csv", f"file_name,text\n{name},x\n").parent)


def test_an_audio_folders_splits_are_not_mixed_unasked(write, tone, tmp_path):
    audio = tone("f/test/a.wav")
    write("f/test/metadata.csv", "file_name,transcription\na.wav,x\n")
    assert fairhear.read(tmp_path / "f").select("audio", "text").rows() == [(str(audio), "x")]
    write("f/train/metadata.csv", "file_name,transcription\nb.wav,x\n")
    with pytest.raises(InputError, match=r"train/metadata\.csv, .*test/metadata\.csv"):
        fairhear.read(tmp_path / "f")


def test_hub_parquet_shards_hold_the_audio(tone, tmp_path):
    (tmp_path / "hub").mkdir()
    for number, seconds in enumerate([0.5, 1]):
        audio = {"bytes": tone("a.flac", seconds).read_bytes(), "path": f"{number}.flac"}
        shard = pl.DataFrame({"path": "/old/x.flac", "audio": [audio], "sentence": "x"})
        shard.write_parquet(tmp_path / f"hub/test-0000{number}-of-00002.parquet")
    table = fairhear.read(tmp_path / "hub")
    assert table["id"].to_list() == ["0.flac", "1.flac"]
    assert [len(clip.load()) for clip in clips(table)] == [8000, 16000]
    shard.write_parquet(tmp_path / "hub/train-00000-of-00001.parquet")
    with pytest.raises(InputError, match="several sets of Parquet files: test, train"):
        fairhear.read(tmp_path / "hub")


def test_a_plain_folder_with_transcripts_beside_the_audio(write, tone, tmp_path):
    for name in ("ann/1.wav", "ann/2.FLAC", "bob/1.wav"):
        tone(f"f/{name}")
    write("f/ann/._1.wav", "left by macOS")
    write("f/ann/1.lab", "open the\ndoor\n")
    write("f/bob/bob.trans.txt", "1 GO NORTH\n")
    table = fairhear.read(tmp_path / "f", column=["speaker=folder"])
    assert table.select("id", "speaker", "text").rows() == [
        ("ann/1", "ann", "open the door"),
        ("ann/2", "ann", None),
        ("bob/1", "bob", "GO NORTH"),
    ]
    write("f/list.csv", "path,text\nann/1.wav,x\n")
    with pytest.raises(InputError, match=r"Name what to read in it: .*list\.csv"):
        fairhear.read(tmp_path / "f")


def test_trn_keeps_its_markup_and_ignores_the_case_of_ids(write):
    reference = write("a.ref", ";; note\n{ a / the } (uh) door (s1-A)\n(s2_b)\n")
    table = load_corpus(reference, hyp=write("a.hyp", "go (S2_B)\nthe door (s1-a)\n")).table
    assert table.select("id", "speaker", "text", "hypothesis", "alternatives").rows() == [
        ("s1-A", "s1", "{ a / the } (uh) door", "the door", True),
        ("s2_b", "s2", "", "go", True),
    ]
    with pytest.raises(InputError, match="line 2: expected words and then"):
        fairhear.read(write("a.ref", "x (a)\nno id\ny (b)\n"))


STM = (
    "f A s1 5 6 <O,F> c;tag d\n"
    "f A s1 1 2 a b\n"
    "f A s1 3 4 IGNORE_TIME_SEGMENT_IN_SCORING\n"
    "f B s2 0 1\n"
    "f B s2 1 9 e\n"
)
CTM = (
    "f a 0 .2 before 1\nf a 1.2 .2 a .5\nf a 1.9 .2 edge\nf a 3.4 .2 ignored\n"
    "f a 4.4 .2 between\nf a 7 .2 after\nf a 5.2 .2 c\nf b 2 1 e\n"
)


def test_ctm_words_go_to_stm_segments_as_in_sclite(write):
    corpus = load_corpus(write("r.stm", STM), hyp=write("h.ctm", CTM + "other a 0 1 x\n"))
    assert corpus.table.select("text", "hypothesis", "confidence").rows() == [
        ("c d", "between c after", None),
        ("a b", "before a", 0.75),
        ("IGNORE_TIME_SEGMENT_IN_SCORING", "edge ignored", None),
        ("", "", None),
        ("e", "e", None),
    ]
    assert corpus.ledger.rows["id"].to_list() == ["other"]


def test_a_channel_that_the_ctm_lacks_is_missing(write):
    with pytest.raises(InputError, match="No hypothesis for 2 of 5"):
        load_corpus(write("r.stm", STM), hyp=write("h.ctm", "f A 1 1 a\n"))


def test_ctm_by_recording_or_by_utterance_against_kaldi(write):
    write("d/segments", "u1 r 0 2\nu2 r 2 4\n")
    folder = write("d/text", "u1 a\nu2 b\n").parent
    for content in ("r 1 3 .5 y\nr 1 0 .5 x\n", "u2 1 0 .5 y\nu1 1 0 .5 x\n"):
        table = load_corpus(folder, hyp=write("h.ctm", content)).table
        assert table["hypothesis"].to_list() == ["x", "y"]
    with pytest.raises(InputError, match="several channels"):
        load_corpus(folder, hyp=write("h.ctm", "r A 0 1 x\nr B 0 1 y\n"))


@pytest.mark.parametrize(
    "content", ["f A 0 1\n", "f A x 1 a\n", "f A 0 1 new york\n", "f A * * <ALT_BEGIN>\n"]
)
def test_a_bad_ctm_line_is_named(write, content):
    with pytest.raises(InputError, match=r"h\.ctm, line 2"):
        load_corpus(write("r.stm", STM), hyp=write("h.ctm", "f A 0 1 a\n" + content))


@needs_corpora
@pytest.mark.parametrize(
    ("name", "rows", "speakers"),
    [
        ("an4/train", 948, 74),
        ("speechocean762/sample", 1500, 250),
        ("speechocean762/sample.parquet", 1500, 250),
        ("edacc/parakeet-tdt-0.6b-v3.jsonl.gz", 9177, 60),
        ("formats/nemo/test_manifest.json", 130, 130),
        ("formats/lhotse/cuts.json", 1, 1),
        ("formats/lhotse/cuts_multi.json", 1, 1),
        ("formats/lhotse/cuts_no_recording.json", 1, 1),
        ("sclite/csrnab.ref", 51, 51),
        ("sclite/lvc_ref.stm", 61, 4),
    ],
)
def test_public_corpora(name, rows, speakers):
    table = fairhear.read(CORPORA / name)
    assert (table.height, table["speaker"].n_unique()) == (rows, speakers)


@needs_corpora
def test_lhotses_own_import_of_a_kaldi_directory_reads_the_same():
    kaldi = fairhear.read(CORPORA / "formats/kaldi")
    lhotse = fairhear.read(CORPORA / "formats/lhotse/supervisions.jsonl.gz")
    assert lhotse[kaldi.columns].drop("audio").equals(kaldi.drop("audio"))


@needs_corpora
def test_ctm_alternatives_stay_together():
    table = load_corpus(CORPORA / "sclite/lvc_ref.stm", hyp=CORPORA / "sclite/lvc_hyp.ctm").table
    assert table["hypothesis"].str.contains("{ IT / AT } HOME", literal=True).sum() == 1


def test_common_voice_spontaneous_speech(write, tone):
    audio = tone("sps/audios/a.mp3")
    header = "client_id\taudio_id\taudio_file\tduration_ms\tprompt\ttranscription\n"
    rows = 'c1\t1\ta.mp3\t1044\tWhy?\t"Hi" I said\nc2\t2\tb.mp3\t900\tHow?\t\n'
    path = write("sps/ss-corpus-en.tsv", header + rows)
    write("sps/ss-reported-audios-en.tsv", "client_id\taudio_id\taudio_file\treason\n")
    for source in (path, path.parent):
        assert fairhear.read(source).select("speaker", "audio", "duration", "text").rows() == [
            ("c1", str(audio), 1.044, '"Hi" I said'),
            ("c2", str(audio.with_name("b.mp3")), 0.9, None),
        ]


@pytest.mark.parametrize("track", ["call A", "call-A 1"])
def test_a_ctm_may_name_a_side_as_kaldi_does_or_by_its_file(tmp_path, track):
    files = {
        "text": "u1 go up",
        "segments": "u1 call-A 0 2",
        "reco2file_and_channel": "call-A call A",
        "utt2spk": "u1 ann",
    }
    (tmp_path / "data").mkdir()
    for name, line in files.items():
        (tmp_path / "data" / name).write_text(f"{line}\n")
    (tmp_path / "hyp.ctm").write_text(f"{track} 0.1 0.3 go\n{track} 0.5 0.3 up\n")
    assert fairhear.score(tmp_path / "data", hyp=tmp_path / "hyp.ctm").wer == 0
