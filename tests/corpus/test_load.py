"""Joining hypotheses and speakers, selecting rows, and several corpora at once."""

import subprocess
import sys

import polars as pl
import pytest
from support import load_corpus

import fairhear
from fairhear import InputError
from fairhear.corpus.load_several import with_validation
from fairhear.corpus.options import Reading

CORPUS = pl.DataFrame(
    {
        "id": ["a", "b", "c"],
        "speaker": ["s1", "s1", "s2"],
        "text": ["one", "two", "three"],
        "Age": [30, 30, 8],
    }
)


def with_ids(*ids):
    return pl.DataFrame({"id": ids, "text": ["x"] * len(ids)})


def hypotheses(source, hyp, **options):
    return load_corpus(source, hyp=hyp, **options).table["hypothesis"].to_list()


def noted(corpus, words):
    return any(words in note for note in corpus.notes)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("text", "c 3\nb\na\t1\n"),
        ("h.txt", "3 (c)\n (b)\n1 (a)\n"),
        ("h.csv", "utt_id,transcript\nc,3\nb,\na,1\n"),
        ("h.csv", "id,text,pred_text,speaker,spk\nc,no,3,x,y\nb,no,,x,y\na,no,1,x,y\n"),
        ("h.json", '{"c": "3", "b": "", "a": "1"}'),
        ("h.csv", "path,hyp\nclips/c.wav,3\nb.MP3,\nC:\\data\\a.flac,1\n"),
    ],
)
def test_hypotheses_join_by_id_from_any_format(write, name, content):
    assert hypotheses(CORPUS, write(name, content)) == ["1", "", "3"]


def test_hypotheses_replace_those_in_the_corpus_with_their_confidence():
    stale = CORPUS.with_columns(hypothesis=pl.lit("old"), confidence=0.1)
    table = load_corpus(stale, hyp={"c": "3", "b": "2", "a": "1"}).table
    assert table["hypothesis"].to_list() == ["1", "2", "3"]
    assert "confidence" not in table.columns
    given = pl.DataFrame({"id": ["c", "a", "b"], "hyp": "x", "confidence": [0.3, 0.1, 0.2]})
    assert load_corpus(stale, hyp=given).table["confidence"].to_list() == [0.1, 0.2, 0.3]


def test_a_missing_hypothesis_is_an_error_with_count_ids_and_flags():
    with pytest.raises(InputError) as error:
        load_corpus(with_ids(*(f"u{n}" for n in range(9))), hyp={"u0": "x"})
    for words in ("8 of 9", "u1, u2, u3, u4, u5 and 3 more", "--missing empty", "--missing skip"):
        assert words in str(error.value)


def test_missing_hypotheses_can_be_silence_or_skipped():
    assert hypotheses(CORPUS, {"a": "1", "b": None}, missing="empty") == ["1", "", ""]
    corpus = load_corpus(CORPUS, hyp={"a": "1", "b": "2"}, missing="skip")
    assert corpus.table["id"].to_list() == ["a", "b"]
    assert corpus.ledger.counts() == {"no hypothesis": 1}
    assert corpus.left_out.select("id", "speaker", "Age").rows() == [("c", "s2", 8)]


def test_a_null_in_the_tables_own_column_is_missing_too_but_not_when_only_reading():
    table = CORPUS.with_columns(hypothesis=pl.Series(["1", None, "3"]))
    with pytest.raises(InputError, match="1 of 3 utterances: b"):
        load_corpus(table)
    assert fairhear.read(table)["hypothesis"].to_list() == ["1", None, "3"]


def test_a_spare_hypothesis_is_in_the_ledger_but_one_excluded_by_where_is_not():
    corpus = load_corpus(CORPUS, hyp={"a": "1", "c": "3", "zed": "?"}, where="age <= 8")
    assert corpus.table["id"].to_list() == ["c"]
    assert corpus.ledger.rows["id"].to_list() == ["zed"]
    assert noted(corpus, "excluded 2 of 3")
    assert noted(corpus, "1 id not in the corpus")
    assert not noted(corpus, "zed")


@pytest.mark.parametrize("missing", ["error", "empty", "skip"])
def test_hypotheses_for_another_corpus_are_never_scored_as_silence(missing):
    with pytest.raises(InputError, match=r"No id in the mapping \(x\) matches"):
        load_corpus(CORPUS, hyp={"x": "1"}, missing=missing)


def test_ids_that_differ_in_folder_join_only_if_unambiguous():
    corpus = with_ids("/data/s1/a.wav", "/data/s2/a.wav", "/data/s2/b.wav")
    assert hypotheses(corpus, {"s2/a.mp3": "2", "s1/a": "1", "b": "3"}) == ["1", "2", "3"]
    # `a` could be a second hypothesis for the first row just as well as one for the second.
    with pytest.raises(InputError, match=r"1 of 3 utterances: /data/s2/a\.wav"):
        load_corpus(corpus, hyp={"/data/s1/a.wav": "1", "a": "2", "b": "3"})


@pytest.mark.parametrize(("ours", "theirs"), [("007", "7"), ("a.1", "a.2"), ("Ab", "aB")])
def test_other_differences_in_ids_count(ours, theirs):
    with pytest.raises(InputError, match="No id in"):
        load_corpus(with_ids(ours), hyp={theirs: "x"})


def test_hypotheses_by_path_and_offset_join_a_corpus_with_other_ids():
    corpus = with_ids("u1", "u2").with_columns(
        audio=pl.lit("/a/r.wav"), offset=pl.Series([0.0, 2.5])
    )
    given = pl.DataFrame({"audio_filepath": "r.flac", "offset": [2.5, 0], "pred_text": ["2", "1"]})
    assert hypotheses(corpus, given) == ["1", "2"]


def test_rows_are_never_joined_by_position():
    with pytest.raises(InputError, match="never matched by position"):
        load_corpus(CORPUS.drop("id"), hyp={"1": "x", "2": "y", "3": "z"})
    with pytest.raises(InputError, match="never matched by position"):
        load_corpus(CORPUS, hyp=CORPUS[["text"]])


def test_references_are_not_taken_for_hypotheses_unnoticed():
    with pytest.raises(InputError, match="no hypothesis column"):
        load_corpus(CORPUS, hyp=CORPUS.rename({"text": "reference"}))
    assert noted(load_corpus(CORPUS, hyp=CORPUS), "equals its reference")


def test_one_set_of_column_options_serves_the_corpus_and_the_hypotheses():
    given = pl.DataFrame({"name": ["c", "b", "a"], "v1": "x", "v2": ["3", "2", "1"]})
    column = ["id=code", "id=name", "hypothesis=v2"]
    assert hypotheses(CORPUS.rename({"id": "code"}), given, column=column) == ["1", "2", "3"]


def test_without_speakers_each_row_has_its_id_and_a_note_gives_the_remedy():
    for source in (with_ids("a", "b"), fairhear.read(with_ids("a", "b"))):
        corpus = load_corpus(source)
        assert corpus.table["speaker"].to_list() == ["a", "b"]
        assert not corpus.has_speakers
        assert noted(corpus, "--column speaker=id")
    assert load_corpus(CORPUS).has_speakers
    assert load_corpus(CORPUS).notes == ()


def test_speaker_metadata_from_a_second_table(write):
    corpus = load_corpus(CORPUS, speakers=write("s.csv", "Speaker;ZIP;age\ns2;2139;8\ns9;1;2\n"))
    assert corpus.table.select("ZIP", "Age").rows() == [(None, 30), (None, 30), ("02139", 8)]
    assert noted(corpus, "lacks 1 of 2 speakers")
    genders = fairhear.read(CORPUS, speakers=write("spk2gender", "s1 f\ns2 m\n"))["gender"]
    assert genders.to_list() == ["f", "f", "m"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("speaker,accent\ns1,Irish\ns1,Welsh\n", "differing rows for 1 speaker: s1"),
        ("speaker,age\ns2,9\n", "Speaker s2 has Age 8 .* but 9"),
        ("speaker,accent\nS1,Irish\n", "No speaker in"),
        ("name,accent\ns1,Irish\n", "no speaker column"),
    ],
)
def test_a_speaker_table_that_does_not_fit_is_refused(write, content, message):
    with pytest.raises(InputError, match=message):
        fairhear.read(CORPUS, speakers=write("s.csv", content))


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("height > 2", "not there.*id, speaker, text, Age"),
        ("age >", "cannot be applied"),
        ("speaker > 2", "cannot be applied"),
        ("age", "not true or false"),
        ("age > 99", "No row"),
        ("(9<age)<=15", "true or false with a number"),
        ("15 >= (age + 1 > 9)", "true or false with a number"),
        ("age > 1 AND NOT (age > 9) = 2", "true or false with a number"),
        ("(9<age) BETWEEN 0 AND 15", "true or false with a number"),
        ("(9<age) < age", "true or false with a number"),
    ],
)
def test_a_bad_condition_is_refused(where, message):
    with pytest.raises(InputError, match=message):
        fairhear.read(CORPUS, where=where)


def test_where_ignores_stray_spaces_and_case():
    table = CORPUS.with_columns(gender=pl.Series(["female", " female ", "Female"]))
    corpus = load_corpus(table, where="gender = 'female'")
    assert corpus.table["id"].to_list() == ["a", "b", "c"]


def test_several_corpora_share_their_columns(write):
    other = write("more.csv", "utt,sentence,AGE,accent\nd,four,6.5,Irish\n")
    table = fairhear.read([CORPUS, other])
    assert table.select("id", "speaker", "text", "Age", "accent").tail(2).rows() == [
        ("c", "s2", "three", 8, None),
        ("d", "d", "four", 6.5, "Irish"),
    ]
    with pytest.raises(InputError, match="3 ids in common: a, b, c"):
        fairhear.read([CORPUS, CORPUS])


def test_made_up_ids_stay_apart_across_corpora(write):
    files = [write(f"{name}/m.csv", "path,text\n1.wav,x\n") for name in "ab"]
    assert fairhear.read(files)["id"].to_list() == [str(file.parent / "1.wav") for file in files]
    assert fairhear.read([CORPUS.drop("id")] * 2)["id"].n_unique() == 6


def test_misuse():
    with pytest.raises(TypeError, match="'were'"):
        fairhear.read(CORPUS, were="age < 8")
    with pytest.raises(TypeError, match="not int"):
        fairhear.read(5)
    with pytest.raises(InputError, match="no such file"):
        load_corpus(CORPUS, hyp="open the door " * 50)
    with pytest.raises(InputError, match="error, empty or skip"):
        load_corpus(CORPUS, missing="drop")
    unset = dict.fromkeys(["column", "where", "speakers", "encoding", "allow_commands"])
    assert fairhear.read(CORPUS, **unset).equals(CORPUS)


def test_reading_text_imports_nothing_heavy(write):
    path = write("t.csv", "id,text\na,x\n")
    code = f"import sys, fairhear; fairhear.read({str(path)!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "av", "soundfile", "soxr", "pandas", "pyarrow", "fastexcel"} & set(loaded)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"id": "test/7.wav"}, "dev/7.wav"),
        ({"id": "/d/test/a/b/c/d/e/f/7.wav"}, "/d/dev/a/b/c/d/e/f/7.wav"),
        ({"id": "7", "audio": "test/7.wav"}, "dev\\7.flac"),
        ({"id": "u1", "audio": "/data/test/7.wav"}, "dev/7.wav"),
        ({"id": "test/7.wav"}, "latest/7.wav"),
    ],
)
def test_paths_in_different_folders_never_join(ours, theirs):
    with pytest.raises(InputError, match="different folders"):
        load_corpus(pl.DataFrame([{**ours, "text": "x"}]), hyp={theirs: "x"})


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"audio": "./test/7.wav"}, "/elsewhere/test//7.wav"),
        ({"audio": "../clips/7.wav"}, "corpus/clips/7.mp3"),
        ({"id": "7", "audio": "7.mp3"}, "clips/7.wav"),
        ({"id": "7", "audio": "/data/call.wav"}, "cut/7.wav"),
    ],
)
def test_a_path_joins_one_that_ends_with_it(ours, theirs):
    assert hypotheses(pl.DataFrame([{**ours, "text": "x"}]), {theirs: "y"}) == ["y"]


def test_a_list_of_hypotheses_is_one_system_in_parts(write):
    first, rest = write("1.csv", "id,hyp\na,1\n"), write("2.csv", "id,hyp\nb,2\nc,3\n")
    assert hypotheses(CORPUS, [first, rest]) == ["1", "2", "3"]
    with pytest.raises(InputError, match="use compare"):
        hypotheses(CORPUS, [rest, write("3.csv", "id,hyp\nb,4\n")])


def test_a_file_without_ids_is_not_counted_twice(write):
    path = write("t.csv", "text,hyp\ngo,go\n")
    with pytest.raises(InputError, match="given twice"):
        load_corpus([path, str(path)])


@pytest.mark.parametrize(
    "where", ["(age < 9) = 1", "(age > 9) = 0", "CASE WHEN age < 9 THEN 5 ELSE 2 END > 3"]
)
def test_a_truth_value_is_0_or_1(where):
    assert fairhear.read(CORPUS, where=where)["id"].to_list() == ["c"]


def test_a_speaker_table_says_where_a_zip_code_is_only_a_prefix(write):
    corpus = load_corpus(CORPUS, speakers=write("s.csv", "speaker,zip\ns1,331\ns2,33101\n"))
    assert corpus.table["zip"].to_list() == [None, None, "33101"]
    assert [note.code for note in corpus.notes] == ["zip-prefixes"]


def test_a_speaker_table_describes_copies_too(write):
    table = pl.DataFrame({"text": "x", "speaker": ["ann", "sp0.9-ann", "sp1.1-ann", None]})
    ages = fairhear.read(table, speakers=write("s.csv", "speaker,age\nann,7\nsp1.1-ann,8\n"))["age"]
    assert ages.to_list() == [7, 7, 8, None]


ONE_PERSON_EACH = {
    "a.csv": "id,text\na1,x\na2,x\n",
    "b.csv": "utt_id,text\nb1,x\nb2,x\n",
    "c.csv": "path,text\nc1.wav,x\nc2.wav,x\n",
    "more/c.csv": "path,text\nc1.wav,x\nc2.wav,x\n",
    "d.csv": "text,age\nx,\nx,\n",
    "e.csv": "text,age\nx,\nx,\n",
    "kaldi/text": "k1 x\nk2 x\n",
}


@pytest.mark.parametrize(
    "names",
    ["b.csv", "c.csv", "d.csv", "kaldi", "a.csv b.csv kaldi", "c.csv more/c.csv", "d.csv e.csv"],
)
@pytest.mark.parametrize("key", [None, "id", "speaker", "utt_id"])
def test_speaker_is_id_makes_every_row_a_person(write, tmp_path, names, key):
    for name, content in ONE_PERSON_EACH.items():
        write(name, content)
    files = [tmp_path / name for name in names.split()]
    ids = fairhear.read(files)["id"]
    about = key and pl.DataFrame({key: ids, "age": range(len(ids))})
    corpus = load_corpus(files, column=["speaker=id"], speakers=about)
    assert corpus.table["speaker"].to_list() == [f"speaker-{id_}" for id_ in ids]
    assert corpus.notes == ()
    if key:
        assert corpus.table["age"].to_list() == list(range(len(ids)))


def test_speaker_is_id_serves_the_file_that_names_nobody(write):
    files = [
        write("a.csv", "utt,who,text\na,s,x\nb,s,x\nc,,x\n"),
        write("b.csv", "utt,text\nd,x\n"),
    ]
    table = fairhear.read(files, column=["speaker=who", "speaker=id"])
    assert table["speaker"].to_list() == ["s", "s", "c", "speaker-d"]


def test_speaker_is_id_serves_corpora_that_are_loaded_apart(write):
    files = [write(name, ONE_PERSON_EACH[name]) for name in ("a.csv", "b.csv")]
    assert all(each.has_speakers for each in with_validation(*files, Reading(column="speaker=id")))
