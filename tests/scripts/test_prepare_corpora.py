"""scripts/prepare_corpora.py, against small mock sources on a loopback server."""

import gzip
import json
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import polars as pl
import prepare_corpora
import pytest
import soundfile
from public_corpora import download, speech, texts
from tiny_models import save_model

import fairhear
from fairhear.corpus.census import read_census


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that stands in for every host."""
    (folder := tmp_path / "served").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("CENSUS_API_KEY", raising=False)
        monkeypatch.setattr(download, "RAW", address)
        monkeypatch.setattr(download, "ARCHIVES", address)
        monkeypatch.setattr(texts, "ACS", f"{address}/acs")
        yield folder
        server.shutdown()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "corpora"


def prepare(out, *names):
    return prepare_corpora.main([str(out), *names])


def write(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        else:
            soundfile.write(path, content, 16_000)


def serve_files(served, repository, files):
    write(served / repository.name / repository.revision, files)


def serve_archive(served, repository, files):
    write(tree := served / "tree", files)
    (path := served / repository.name / "tar.gz" / repository.revision).parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz") as archive:
        archive.add(tree, "root-at-revision")


def noise(seconds=0.5):
    return 0.1 * np.random.default_rng(0).normal(size=int(16_000 * seconds))


def serve_speechocean(served):
    files = {}
    for split, speaker, age in (("train", "0009", 7), ("test", "0002", 31)):
        ids = [f"0{speaker}{take:04}" for take in range(20)]
        audio = {id_: f"WAVE/SPEAKER{speaker}/{id_}.WAV" for id_ in ids}
        files |= dict.fromkeys(audio.values(), noise()) | {
            f"{split}/spk2age": f"{speaker}\t{age}\n",
            f"{split}/spk2gender": f"{speaker}\tf\n",
            f"{split}/spk2utt": f"{speaker} {' '.join(ids)}\n",
            f"{split}/text": "".join(f"{id_}\tSOME WORDS\n" for id_ in ids),
            f"{split}/utt2spk": "".join(f"{id_} {speaker}\n" for id_ in ids),
            f"{split}/wav.scp": "".join(f"{id_}\t{audio[id_]}\n" for id_ in ids),
        }
    serve_archive(served, speech.SPEECHOCEAN, files)


def test_sphinx_lists_become_kaldi_directories(served, out, capsys):
    files = {
        "LICENSE": "Terms",
        "etc/an4_train.fileids": "an4_clstk/mzzz/an1-mzzz-b\nan4_clstk/fyyy/cen2-fyyy-b\n",
        "etc/an4_train.transcription": "<s> B C </s> (cen2-fyyy-b)\n<s> UP </s> (an1-mzzz-b) \n",
        "etc/an4_test.fileids": "an4test_clstk/fxxx/an3-fxxx-b\n",
        "etc/an4_test.transcription": "TEN  TWO (an3-fxxx-b)\n",
        "wav/an4_clstk/mzzz/an1-mzzz-b.wav": noise(1),
        "wav/an4_clstk/fyyy/cen2-fyyy-b.wav": noise(2),
        "wav/an4test_clstk/fxxx/an3-fxxx-b.wav": noise(3),
    }
    serve_archive(served, speech.AN4, files)
    assert prepare(out, "an4") == 0
    table = fairhear.read([out / "an4/train", out / "an4/test"])
    assert table.select("id", "speaker", "gender", "text").rows() == [
        ("fyyy-cen2-b", "fyyy", "f", "B C"),
        ("mzzz-an1-b", "mzzz", "m", "UP"),
        ("fxxx-an3-b", "fxxx", "f", "TEN TWO"),
    ]
    assert [soundfile.info(path).duration for path in table["audio"]] == [2, 1, 3]
    printed = capsys.readouterr().out
    assert "Carnegie Mellon" in printed
    assert "DIFFERS" in printed
    assert [path.name for path in out.iterdir()] == ["an4"]


def test_the_sample_has_six_utterances_of_each_speaker(served, out):
    serve_speechocean(served)
    assert prepare(out, "speechocean762") == 0
    assert fairhear.read(out / "speechocean762/test").height == 20
    sample = fairhear.read(out / "speechocean762/sample")
    assert sample["id"].str.tail(2).to_list() == ["00", "03", "06", "09", "12", "15"] * 2
    assert sample["age"].to_list() == [31] * 6 + [7] * 6


@pytest.mark.slow
def test_models_fill_the_samples_table(served, out, tmp_path, monkeypatch):
    serve_speechocean(served)
    monkeypatch.setattr(speech, "RECOGNISER", save_model(tmp_path / "model", "Wav2Vec2ForCTC"))
    assert prepare(out, "sample.parquet") == 2
    assert prepare(out, "sample.parquet", "speechocean762") == 0
    table = pl.read_parquet(out / "speechocean762/sample.parquet")
    assert table.drop_nulls().shape == (12, 9)
    assert table.schema["embedding"] == pl.Array(pl.Float32, 256)
    assert table["duration"].to_list() == [0.5] * 12


def test_only_the_chosen_earnings_calls_are_kept(served, out, monkeypatch):
    monkeypatch.setattr(texts, "CALLS", "11 33")
    folders = ("transcripts/nlp_references", "output/amazon", "output/google", "output/microsoft")
    files = {f"earnings21/{f}/{call}.nlp": f"{f} {call}" for f in folders for call in (11, 33)}
    files["earnings21/earnings21-file-metadata.csv"] = "file_id,name\n11,A\n22,B\n33,C"
    serve_files(served, texts.EARNINGS, files)
    assert prepare(out, "earnings21") == 0
    assert (out / "earnings21/calls.csv").read_text() == "file_id,name\n11,A\n33,C\n"
    reference = (out / "earnings21/references/33.nlp.gz").read_bytes()
    assert gzip.decompress(reference) == b"transcripts/nlp_references 33"


def test_the_census_api_becomes_a_table_that_fairhear_reads(served, out):
    serve_files(served, texts.SURGEO, {"surgeo/data/prob_race_given_zcta_2010.csv": "zcta5\n"})
    header = [*(f"B02001_{line:03}E" for line in range(1, 11)), "state", "zip code tabulation area"]
    rows = [["10", "2", "8", *"0000000", "36", "10001"], ["4", "3", "1", *"0000000", "72", "00601"]]
    write(served, {"acs": json.dumps([header, *rows])})
    assert prepare(out, "census") == 0
    census = read_census(out / "census/ACS_16_5YR_B02001.csv.gz")
    shares = census.select("zip", "Black or African American alone")
    assert shares.rows() == [("00601", 0.25), ("10001", 0.8)]


@pytest.mark.parametrize(("files", "cause"), [({"acs": "<html>"}, "CENSUS_API_KEY"), ({}, "404")])
def test_a_failed_corpus_leaves_nothing_and_stops_no_other(
    files, cause, served, out, capsys, monkeypatch
):
    monkeypatch.setenv("CENSUS_API_KEY", "private")
    serve_files(served, texts.SURGEO, {"surgeo/data/prob_race_given_zcta_2010.csv": "zcta5\n"})
    names = ("csrnab.ref", "csrnab.hyp", "lvc_ref.stm", "lvc_hyp.ctm")
    serve_files(served, texts.SCTK, {f"src/sclite/testdata/{name}": name for name in names})
    write(served, files)
    assert prepare(out, "census", "sclite") == 2
    assert [path.name for path in out.iterdir()] == ["sclite"]
    errors = capsys.readouterr().err.partition("census was not prepared")[2].splitlines()[0]
    assert cause in errors
    assert "private" not in errors


def test_a_corpus_that_is_there_is_left_alone(served, out):
    write(out, {"sclite/mine.txt": "kept"})
    assert prepare(out, "sclite") == 0
    assert [path.name for path in (out / "sclite").iterdir()] == ["mine.txt"]
