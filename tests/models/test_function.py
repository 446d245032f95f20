import json
import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl
import pytest
from support import SYNTHETIC

import fairhear
from fairhear import InputError
from fairhear.audio.clips import clips
from fairhear.commands.value.frames import with_encoder, with_teacher_labels
from fairhear.commands.value.options import ValueOptions
from fairhear.models.source import DEFAULT_ENCODER

SQUEAKY = "style = 'squeaky'"
WITHOUT_MODELS = """
import sys
from importlib.machinery import PathFinder

find, absent = PathFinder.find_spec, ("torch", "transformers", "huggingface_hub", "peft")
PathFinder.find_spec = lambda name, *where: None if name in absent else find(name, *where)
sys.path.remove("")
from fairhear.cli import main
main()
"""


@pytest.fixture(autouse=True)
def _alone(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def table():
    return fairhear.read(SYNTHETIC / "synthetic.csv").gather_every(4)


@pytest.fixture(scope="module")
def oracle(table):
    truth = {c.load().tobytes(): text for c, text in zip(clips(table), table["text"], strict=True)}
    return lambda batch: [truth[samples.tobytes()] for samples in batch]


def saying(*outputs):
    return lambda batch: [outputs[n % len(outputs)] for n in range(len(batch))]


def heard(table, model, **options):
    return fairhear.transcribe(table, model=model, **options).table["hypothesis"].to_list()


def test_each_row_gets_the_text_of_its_own_audio(table, oracle):
    rows = table.with_columns(audio=table["audio"].scatter(3, "absent.wav"))
    result = fairhear.transcribe(rows, model=oracle, out="heard.csv")
    assert result.table["hypothesis"].equals(result.table["text"])
    assert result.ledger.rows["id"].to_list() == [table["id"][3]]
    assert result.table["confidence"].null_count() == table.height - 1
    assert result.to_dict()["confidence"] is None
    assert fairhear.score(result.table["id", "text"], hyp="heard.csv").wer == 0


def test_it_takes_16_khz_mono_of_at_most_30_seconds(tone):
    def describe(batch):
        assert type(batch) is list
        assert all(each.dtype == np.float32 and each.ndim == 1 for each in batch)
        return (str(len(each)) for each in batch)

    folder = tone("audio/long.wav", 45, rate=8000, pitches=(440, 660)).parent
    first, second = map(int, heard(folder, describe)[0].split())
    assert first + second == 45 * 16000 and max(first, second) <= 30 * 16000


@pytest.mark.parametrize(
    ("output", "confidence"),
    [(("a ", 0.25), 0.25), ([np.str_("a"), np.float32(1)], 1), (("a", None), None)],
)
def test_a_pair_gives_a_confidence(table, output, confidence):
    rows = fairhear.transcribe(table[:1], model=saying(output)).table
    assert rows["hypothesis", "confidence"].row(0) == ("a", confidence)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda batch: "a", "returned a str"),
        (lambda batch: None, "returned a NoneType"),
        (lambda batch: ["a"], "returned 1 result for 2 clips"),
        (lambda batch: (["a", "b"], [0.5, 0.5]), "returned a list for a clip"),
        (saying({"text": "a"}), "returned a dict for a clip"),
        (saying(("a", -0.3)), "confidence -0.3. Give a probability"),
        (lambda batch: 1 / 0, r"raised ZeroDivisionError at .*test_function.py, line \d+"),
        (lambda batch: sys.exit(0), "raised SystemExit"),
    ],
)
def test_a_fault_of_the_function_is_named(table, function, message):
    with pytest.raises(InputError, match=message):
        heard(table[:2], function)


def test_a_batch_that_is_too_large_for_memory_is_halved(table, oracle):
    def small(batch):
        if len(batch) > 3:
            raise RuntimeError("CUDA out of memory.")
        return oracle(batch)

    assert heard(table, small) == table["text"].to_list()


def test_output_is_reused_only_under_a_version(table):
    words = ["old"]

    def changing(batch):
        return words * len(batch)

    assert heard(table[:1], changing) == heard(table[:1], changing, model_version="1") == ["old"]
    words[0] = "new"
    assert heard(table[:1], changing) == heard(table[:1], changing, model_version="2") == ["new"]
    assert heard(table[:1], changing, resume=True) == ["new"]
    assert heard(table[:1], changing, model_version="1") == ["old"]
    with pytest.raises(InputError, match="--model-version is for a function or a server"):
        heard(table, DEFAULT_ENCODER, model_version="1")


@pytest.mark.parametrize("resume", [None, True])
def test_a_stopped_run_is_resumed_only_when_asked(table, resume):
    def hear(batch):
        return [next(words)] * len(batch)

    words = iter(["old"])
    with pytest.raises(InputError, match="repeat with --resume"):
        heard(table, hear)
    words = iter(["new"] * 9)
    assert set(heard(table, hear, resume=resume)) == ({"old", "new"} if resume else {"new"})


def test_a_result_names_the_function_and_none_of_its_arguments(table):
    function = partial(lambda batch, key: ["a"] * len(batch), key="secret")
    settings = fairhear.transcribe(table[:1], model=function).to_dict()["settings"]
    assert settings["model"] == {"name": "functools:partial", "revision": "unversioned"}


def test_a_name_is_imported_from_the_current_folder_or_a_file(table, write):
    code = "class Asr:\n    hear = staticmethod(lambda batch: [__name__] * len(batch))"
    for name in ("in_folder.py", "else where/in_file.py", "other/json.py"):
        write(name, code)
    write("broken_asr.py", "import absent_library")
    assert heard(table[:1], "in_folder:Asr.hear") == ["in_folder"]
    assert heard(table[:1], "else where/in_file.py:Asr.hear") == ["in_file"]
    for name, message in {
        "in_folder:absent": "has no attribute 'absent'",
        "absent.module:hear": "No module named 'absent'",
        "broken_asr:hear": "No module named 'absent_library'",
        "other/json.py:loads": "Another module than .* has the name json",
    }.items():
        with pytest.raises(InputError, match=message):
            heard(table[:1], name)


def test_a_name_of_an_embedder_never_runs_code(table, write):
    write("planted.py", "hear = print")
    with pytest.raises(InputError):
        fairhear.audit(table, model=saying("a"), embedder="./planted.py:hear")
    assert "planted" not in sys.modules


def test_an_audit_needs_no_models_extra_and_prints_only_json(table, write):
    write("asr.py", "print('loading')\ndef hear(batch):\n    return print(1) or ['a'] * len(batch)")
    table.write_csv("corpus.csv")
    arguments = "audit", "corpus.csv", "--model", "asr:hear", "--no-resume", "--json"
    result = json.loads(subprocess.check_output([sys.executable, "-c", WITHOUT_MODELS, *arguments]))
    assert result["overall"]["wer"] > 0.9
    assert result["settings"]["model"]["name"] == "asr:hear"
    assert "needs the 'models' extra" in json.dumps(result["notes"])


def test_the_default_encoder_stands_in_for_its_states(table, oracle, tmp_path):
    from tiny_models import save_model

    save_model(tmp_path / DEFAULT_ENCODER, "Wav2Vec2ForCTC")
    assert fairhear.audit(table, model=oracle).settings["voices"]["name"] == DEFAULT_ENCODER
    options, (note,) = with_encoder(ValueOptions(table, model="asr:hear"))
    assert options.model is None and note.code == "default-encoder"


def test_a_teacher_without_confidences_loses_no_label_and_beats_a_baseline(table, oracle):
    corpus = table.head(4).with_columns(speaker=pl.lit("own"))
    options = {"cohort": SQUEAKY, "hours": 0.001, "pool": table[4:], "check": table, "resume": True}

    def baseline(batch):
        return ["oh"] * len(batch)

    def teacher(batch):
        return oracle(batch)

    # Lambdas too have one name between them.
    baseline.__qualname__ = teacher.__qualname__
    result = fairhear.rebalance(corpus, teacher=teacher, baseline=baseline, **options)
    added = result.table.filter(text_source="model")
    assert result.passed and result.reached and not result.pool.left_out.get("bottom")
    assert added["teacher_confidence"].null_count() == added.height
    assert added["teacher"][0].endswith(".teacher@unversioned")
    assert "teacher-without-confidence" in [note.code for note in result.notes]
    del options["check"]
    unsure = fairhear.rebalance(corpus, teacher=saying(("open the door", 0.1)), **options)
    assert not unsure.from_pool.utterances


def test_it_labels_the_rows_that_value_has_no_text_for(table, oracle):
    pool = table[:4].with_columns(text=pl.lit(None, pl.String))
    _, teacher = ValueOptions(pool).with_recogniser(oracle)
    assert with_teacher_labels(pool, teacher)[0]["text"].equals(table["text"][:4])


def test_half_a_letter_is_dropped(table):
    result = fairhear.transcribe(table, model=lambda batch: ["caf\udcc3"] * len(batch))
    assert set(result.table["hypothesis"]) == {"caf"}
