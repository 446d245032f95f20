import polars as pl
import pytest
from support import load_corpus

import fairhear
from fairhear import InputError

SHEET = "id,text,hyp\na,,bye now\nb,go on, \nc,stop,stop\n"


def test_blanks_are_silence_until_explained_and_are_listed_and_counted(write):
    corpus = load_corpus(write("t.csv", SHEET))
    assert corpus.table.columns == ["id", "speaker", "text", "hypothesis"]
    assert corpus.blanks.rows() == [("a", True, False), ("b", False, True)]
    assert any("1 blank reference and 1 blank hypothesis" in note for note in corpus.notes)
    assert load_corpus(write("t.csv", SHEET), where="id <> 'a'").blanks["id"].to_list() == ["b"]


@pytest.mark.parametrize(
    ("options", "errors", "words"),
    [
        ({"blank": "silence"}, 4, 3),
        ({"blank": "missing"}, 0, 1),
        ({"blank": "missing", "missing": "empty"}, 2, 3),
    ],
)
def test_blank_says_what_they_mean(write, options, errors, words):
    path = write("t.csv", SHEET)
    assert fairhear.score(path, **options).wer == pytest.approx(errors / words)
    corpus = load_corpus(path, **options)
    assert corpus.blanks.is_empty()
    assert any(f"read as {options['blank']}" in note for note in corpus.notes)


def test_only_the_blanks_of_the_hypotheses_in_use_count(write):
    hyp = write("h.csv", "id,hyp\nc.wav,\nb.wav,go on\na.wav,\n")
    corpus = load_corpus(write("t.csv", SHEET), hyp=hyp)
    assert corpus.blanks.rows() == [("a", True, True), ("c", False, True)]


def test_formats_that_can_tell_have_no_unclear_blanks(write):
    table = pl.DataFrame({"id": ["z"], "text": [""], "hyp": [""]})
    corpus = load_corpus([table, write("t.csv", SHEET)])
    assert corpus.blanks["id"].to_list() == ["a", "b"]
    assert load_corpus([table, write("t.csv", SHEET)], blank="missing").table["text"][0] == ""


def test_calling_blanks_missing_does_not_excuse_an_absent_id(write):
    corpus, hyp = write("t.csv", "id,text\na,x\nb,y\nc,z\n"), write("h.csv", "id,hyp\na,x\nb,\n")
    with pytest.raises(InputError, match="1 of 3 utterances: c"):
        load_corpus(corpus, hyp=hyp, blank="missing")
    with pytest.raises(InputError, match="silence or missing"):
        load_corpus(corpus, blank="skip")


def test_a_system_can_be_silent_throughout(write):
    assert fairhear.score(write("t.csv", "id,text,hyp\na,go,\n"), blank="silence").wer == 1


def test_agreement_leaves_out_skipped_tasks(write):
    rows = "id,transcriber,text\na,x,go\na,y,go\na,z,\nb,x,up\nb,y,up\n"
    hyp = write("h.csv", "id,hyp\na,go\nb,\n")
    result = fairhear.agreement(write("t.csv", rows), hyp=hyp, blank="missing")
    assert result.ledger.counts() == {"not transcribed": 1, "no hypothesis": 1}


def test_a_file_that_quotes_its_text_speaks_for_itself_unless_it_has_no_bare_blank(write):
    quoted = '"id","text"\n"a",""\n"b","go"\n'
    corpus = load_corpus(write("t.csv", quoted))
    assert corpus.blanks.is_empty()
    assert any("1 blank transcript" in note for note in corpus.notes)
    for more, texts in (("", [None, "go"]), ('"c",\n', ["", "go", None])):
        table = fairhear.read(write("t.csv", quoted + more), blank="missing")
        assert table["text"].to_list() == texts
