"""Writing: round trips, the real toolkits as judges, and what may be overwritten."""

import json
import os
import random
import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import load_corpus, run_cli

import fairhear
from fairhear import InputError
from fairhear.audio.clips import clips
from fairhear.corpus.formats.writer import write_corpus
from fairhear.runtime.files import atomic_path

TABLES = ["t.csv", "t.tsv", "t.csv.gz", "t.jsonl", "t.jsonl.gz", "t.json", "t.parquet", "t.xlsx"]
MANIFESTS = {"kaldi": "d", "nemo": "m.json", "lhotse": "l", "audiofolder": "f"}
WORDS = ["go", "NA", "null", "=1+1", "'", '"', '""', ",", ";", "é", "दिल", "<script>", "007", "id"]


def random_corpus(seed, *, spaces, gaps):
    rng = random.Random(seed)

    def text():
        words = rng.choices(WORDS, k=rng.randint(0, 4))
        return "".join(word + rng.choice(spaces) for word in words).strip(" ")

    def maybe(value):
        return None if rng.random() < 0.3 else value

    rows = [
        {
            "id": f"{speaker}-{name}",
            "speaker": speaker,
            "text": maybe(text()) if gaps else text(),
            "hypothesis": maybe(text()) if gaps else text(),
            "confidence": maybe(rng.randrange(1000) / 1000),
            "embedding": [rng.randrange(99) / 8, 0.5],
            "age": int(speaker[-1]) * 9,
            "snr": maybe(rng.randrange(99) + 0.5),
            "zip": "02139",
            "Home town/region": maybe("x " + rng.choice(WORDS)),
        }
        for speaker in ("007", "7", "s1")
        for name in ("a", "é", "z.9")[: rng.randint(1, 3)]
    ]
    full = {"text": "x", "hypothesis": "y", "confidence": 0.5, "snr": 0.5, "Home town/region": "z"}
    rows[0] |= full
    return pl.DataFrame(rows, schema_overrides={"embedding": pl.Array(pl.Float32, 2)})


@pytest.mark.parametrize("name", TABLES)
def test_tables_come_back_exactly(tmp_path, name):
    for seed in range(12):
        table = random_corpus(seed, spaces=[" ", "\t", "\n", "\r\n"], gaps=name != "t.xlsx")
        fairhear.convert(table, out=tmp_path / name)
        assert_frame_equal(fairhear.read(tmp_path / name), table, check_exact=True)


@pytest.mark.parametrize("to", MANIFESTS)
def test_manifests_come_back_with_their_metadata(tmp_path, tone, to):
    audio = str(tone("a.wav"))
    for seed in range(6):
        table = random_corpus(seed, spaces=[" "], gaps=True)
        fairhear.convert(
            table.with_columns(audio=pl.lit(audio)), out=tmp_path / MANIFESTS[to], to=to
        )
        back = fairhear.read(tmp_path / MANIFESTS[to])
        assert_frame_equal(back[table.columns].sort("id"), table.sort("id"), check_exact=True)


@pytest.fixture
def corpus(tone, tmp_path):
    """Whole files and segments, a copy, and ids that do not sort with their speakers."""
    talk = tmp_path / "audio/long talk.wav"
    short = tone("audio/test.wav", 0.5, 8000)
    tone("audio/long talk.wav", 3, pitches=(333,))
    return pl.DataFrame(
        {
            "id": ["b", "a c", "Z", "copy"],
            "speaker": ["1", "1-a", "1", "1"],
            "audio": [str(talk), str(talk), str(short), str(talk)],
            "offset": [0.5, 2.0, None, 0.5],
            "duration": [1.25, None, None, 1.25],
            "text": ["one", "two", "", "one"],
            "gender": ["f", "m", "f", "f"],
            "age": [30, 8, 30, 30],
            "sampling_rate": [16000, 16000, 8000, 16000],
        }
    )


def sounds(table):
    key = "original_id" if "original_id" in table.columns else "id"
    return {name: clip.load() for name, clip in zip(table[key], clips(table), strict=True)}


@pytest.mark.parametrize(("to", "name"), [*MANIFESTS.items(), (None, "cuts.jsonl.gz")])
def test_every_manifest_points_to_the_same_sound(corpus, tmp_path, to, name):
    result = fairhear.convert(corpus, out=tmp_path / name, to=to)
    assert (result.utterances, result.speakers) == (4, 2)
    back = sounds(fairhear.read(tmp_path / name))
    for name, samples in sounds(corpus).items():
        np.testing.assert_allclose(back[name], samples, atol=1e-4)


def test_kaldi_output_meets_kaldis_rules(corpus, tmp_path):
    folder = fairhear.convert(corpus, out=tmp_path / "d").out
    files = {
        path.name: [line.split(maxsplit=1) for line in path.read_bytes().splitlines()]
        for path in folder.glob("[!.]*")
    }
    for name, rows in files.items():
        keys = [row[0] for row in rows]
        assert keys == sorted(set(keys)), name
    assert files["utt2spk"] == sorted(files["utt2spk"], key=lambda row: row[::-1])
    assert files["utt2spk"] == [[u, s] for s, group in files["spk2utt"] for u in group.split()]
    assert {row[1].split()[0] for row in files["segments"]} == {row[0] for row in files["wav.scp"]}
    assert len({row[1] for row in files["utt2uniq"]}) == 3
    assert files["spk2gender"] == [[b"1", b"f"], [b"1-a", b"m"]]
    joined = load_corpus(folder, hyp={name: name for name in corpus["id"]}).table
    assert joined["hypothesis"].equals(joined["original_id"])


def test_kaldi_gets_a_command_for_a_later_channel(tone, tmp_path):
    table = pl.DataFrame(
        {"id": ["a"], "audio": str(tone("my a.wav", pitches=(1, 2))), "channel": 1}
    )
    fairhear.convert(table, out=tmp_path / "d")
    assert (
        tmp_path / "d/wav.scp"
    ).read_text() == f"a sox '{table['audio'][0]}' -t wav - remix 2 |\n"


def test_nemo_output_has_durations_and_no_rate_beside_an_offset(corpus, tmp_path):
    fairhear.convert(corpus, out=tmp_path / "m.json")
    rows = [json.loads(line) for line in (tmp_path / "m.json").read_text().splitlines()]
    assert [row["duration"] for row in rows] == [1.25, 1.0, 0.5, 1.25]
    assert [row["audio_filepath"] for row in rows] == corpus["audio"].to_list()
    assert not any("sampling_rate" in row or None in row.values() for row in rows)
    with pytest.raises(InputError, match="compressed"):
        fairhear.convert(corpus, out=tmp_path / "m.json.gz")


def test_lhotse_accepts_the_output_and_we_accept_lhotses(corpus, tone, tmp_path):
    import lhotse
    from lhotse.kaldi import load_kaldi_data_dir

    stereo = pl.DataFrame({"id": ["mix", "right"], "channel": [None, 1], "text": "x"})
    stereo = stereo.with_columns(audio=pl.lit(str(tone("stereo.wav", pitches=(200, 700)))))
    table = fairhear.read([corpus, stereo])
    folder = fairhear.convert(table, out=tmp_path / "l", to="lhotse").out
    cuts, recordings, supervisions = (
        lhotse.load_manifest(folder / f"{kind}.jsonl.gz")
        for kind in ("cuts", "recordings", "supervisions")
    )
    lhotse.validate(cuts, read_data=True)
    lhotse.validate_recordings_and_supervisions(recordings, supervisions)
    ours = sounds(table)
    for name in ("b", "a c", "mix", "right"):
        np.testing.assert_allclose(cuts[name].load_audio().mean(axis=0), ours[name], atol=1e-6)
    assert (supervisions["b"].start, supervisions["b"].custom["age"]) == (0.5, 30)

    whole = lhotse.CutSet.from_manifests(recordings, supervisions).filter(lambda c: c.duration == 3)
    whole.truncate(2.9, offset_type="end").to_file(tmp_path / "theirs.jsonl.gz")
    theirs = fairhear.read(tmp_path / "theirs.jsonl.gz").sort("id")
    assert theirs.select("id", "offset").rows() == [("a c", 2), ("b", 0.5), ("copy", 0.5)]

    segments = corpus.filter(pl.col("offset") > 0)
    _, from_kaldi, _ = load_kaldi_data_dir(
        fairhear.convert(segments, out=tmp_path / "d").out, 16000
    )
    assert sorted((s.text, s.start, s.duration, s.gender) for s in from_kaldi) == [
        ("one", 0.5, 1.25, "f"),
        ("one", 0.5, 1.25, "f"),
        ("two", 2, 1, "m"),
    ]


def test_datasets_accepts_the_output_and_we_accept_its_parquet(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    # `datasets` imports this encoder even where it only passes paths along.
    monkeypatch.setitem(sys.modules, "torchcodec.encoders", SimpleNamespace(AudioEncoder=None))
    folder = fairhear.convert(corpus, out=tmp_path / "f", to="audiofolder").out
    loaded = datasets.load_dataset(
        "audiofolder", data_dir=str(folder), cache_dir=tmp_path / "cache"
    )
    assert list(loaded) == ["train"]
    rows = loaded["train"].cast_column("audio", datasets.Audio(decode=False))
    kept = ["id", "speaker", "text", "gender", "age"]
    assert rows.select_columns(kept).to_dict() == corpus[kept].to_dict(as_series=False)

    embedded = rows.with_format("arrow").map(datasets.table.embed_table_storage, batched=True)
    embedded.to_parquet(tmp_path / "hub.parquet")
    fairhear.convert(tmp_path / "hub.parquet", out=tmp_path / "again.parquet")
    fairhear.convert(tmp_path / "again.parquet", out=tmp_path / "g", to="audiofolder")
    back = sounds(fairhear.read(tmp_path / "g"))
    np.testing.assert_allclose(back["b"], sounds(corpus)["b"], atol=1e-4)
    with pytest.raises(InputError, match="audiofolder first"):
        fairhear.convert(tmp_path / "hub.parquet", out=tmp_path / "d")


@pytest.mark.parametrize("name", [*TABLES, "hyp.txt", "d"])
def test_written_hypotheses_read_back_as_hypotheses(tmp_path, name):
    given = pl.DataFrame({"id": ["007", "7"], "hypothesis": ["=go", ""], "confidence": [0.5, None]})
    write_corpus(given, tmp_path / name)
    table = load_corpus(given.select("id", text=pl.lit("x")), hyp=tmp_path / name).table
    kept = ["id", "hypothesis"] if name == "hyp.txt" else given.columns
    assert table[kept].equals(given[kept])


def test_metadata_with_a_roles_usual_name_does_not_become_that_role(write, tmp_path):
    source = write("in.csv", "id,ref,sentence\na,clean,raw\n")
    fairhear.convert(source, out=tmp_path / "t.csv", column=["text=ref"])
    assert fairhear.read(tmp_path / "t.csv").select("text", "source_sentence").row(0) == (
        "clean",
        "raw",
    )


def test_a_workbook_is_not_written_where_it_would_change_the_words(tmp_path):
    for texts, message in ((["x", None], "silence"), (["x", "y" * 40_000], "too few")):
        with pytest.raises(InputError, match=message):
            fairhear.convert(pl.DataFrame({"text": texts}), out=tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("to", ["lhotse", "audiofolder", "nemo"])
def test_unusable_audio_is_in_the_ledger_unless_most_is(corpus, tmp_path, to):
    (tmp_path / "audio/test.wav").unlink()
    result = fairhear.convert(corpus, out=tmp_path / "out", to=to)
    assert result.ledger.rows.select("id", "reason").rows() == [("Z", "audio file is missing")]
    assert result.utterances == fairhear.read(tmp_path / "out").height == 3
    with pytest.raises(InputError, match="Most of the audio"):
        fairhear.convert(corpus, out=tmp_path / "other", to=to, where="id = 'Z'")
    assert not (tmp_path / "other").exists()


def test_the_input_and_other_peoples_folders_are_never_overwritten(corpus, write, tmp_path):
    kaldi = fairhear.convert(corpus, out=tmp_path / "d").out
    table = fairhear.convert(corpus, out=tmp_path / "t.csv").out
    folder = fairhear.convert(corpus, out=tmp_path / "f", to="audiofolder").out
    (tmp_path / "link.csv").symlink_to(table)
    write("thesis/draft.tex", "years of work")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for source, out, to in [
        (table, table, None),
        (table, tmp_path / "link.csv", None),
        (table, tmp_path, "kaldi"),
        (table, tmp_path / "thesis", "kaldi"),
        (table, tmp_path / "audio/test.wav", "csv"),
        (table, kaldi, "csv"),
        (kaldi, kaldi, None),
        (kaldi, kaldi / "text", None),
        (fairhear.read(folder), folder, "kaldi"),
    ]:
        with pytest.raises(InputError, match="Choose"):
            fairhear.convert(source, out=out, to=to)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_an_output_inside_the_input_folder_can_be_written_again(corpus, tmp_path):
    folder = fairhear.convert(corpus, out=tmp_path / "d").out
    for where, rows in ((None, 4), ("age < 9", 1)):
        fairhear.convert(folder, out=folder / "t.csv", where=where)
        assert fairhear.read(folder / "t.csv").height == rows


def test_an_earlier_output_is_replaced_whole_until_someone_adds_to_it(corpus, write, tmp_path):
    fairhear.convert(corpus, out=tmp_path / "d")
    fairhear.convert(corpus.select("id", "text"), out=tmp_path / "d")
    assert not (tmp_path / "d/segments").exists()
    write("d/feats.scp", "a x.ark:1\n")
    with pytest.raises(InputError, match=r"feats\.scp"):
        fairhear.convert(corpus, out=tmp_path / "d")


@pytest.mark.parametrize(("name", "to"), [("t.abc", None), ("t.csv", "parquet"), ("t", "sphinx")])
def test_an_unclear_format_is_refused(corpus, tmp_path, name, to):
    with pytest.raises(InputError, match="--to"):
        fairhear.convert(corpus, out=tmp_path / name, to=to)


def test_an_interrupted_write_leaves_the_old_file(write, tmp_path):
    path = write("t.txt", "old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as fresh:
        fresh.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("t.txt", "old")]


def test_a_pipe_is_not_replaced_by_a_file(corpus, tmp_path):
    os.mkfifo(tmp_path / "t.csv")
    with pytest.raises(InputError, match="pipe"):
        fairhear.convert(corpus, out=tmp_path / "t.csv")


def test_the_command(write, tmp_path):
    source = write("t.csv", "id,who,text,age\na,s,x,5\nb,s,y,50\n")
    options = ["--column", "speaker=who", "--where", "age < 9"]
    done = run_cli("convert", source, "--to", "kaldi", "--out", tmp_path / "d", *options)
    assert done.stdout.startswith("Wrote 1 utterance of 1 speaker to")
    assert (tmp_path / "d/text").read_text() == "a x\n"
    done = run_cli("convert", source, "--out", tmp_path / "t.jsonl", "--json")
    assert json.loads(done.stdout)["utterances"] == 2
    done = run_cli("convert", source, "--out", source)
    assert (done.returncode, done.stdout) == (2, "")
    assert "would overwrite the input" in done.stderr


def test_an_earlier_output_that_someone_edited_is_kept(corpus, write, tmp_path):
    fairhear.convert(corpus, out=tmp_path / "d")
    write("d/text", "b mended\n")
    with pytest.raises(InputError, match="changed since, such as text"):
        fairhear.convert(corpus, out=tmp_path / "d")


def test_a_receipt_of_names_alone_is_still_honoured(corpus, write, tmp_path):
    write("d/text", "a x\n")
    write("d/.fairhear", "text")
    assert fairhear.convert(corpus, out=tmp_path / "d").utterances == 4


def test_a_workbook_keeps_formulas_and_markup_as_text(tmp_path):
    texts = ["=1+1", "{=1+1}", "@a", "http://a.invalid", "<r><t>a</t> & b</r>"]
    fairhear.convert(pl.DataFrame({"text": texts}), out=tmp_path / "t.xlsx")
    assert fairhear.read(tmp_path / "t.xlsx")["text"].to_list() == texts
