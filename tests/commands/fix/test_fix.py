"""A small model knows low tones. The young speak in higher ones, and strangers in chords."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
import transformers
from explored import Visitor
from support import run_cli
from tiny_models import save_model
from tone_speech import RATE

import fairhear
from fairhear import InputError
from fairhear.commands.fix import tuning
from fairhear.commands.train import once
from fairhear.training.checkpoint import Checkpoint
from fairhear.training.recipe import METHODS

pytestmark = pytest.mark.slow

YOUNG = "age <= 8"
PITCHES = {"x": 400, "y": 900, "z": 1800}
HIGHER = {"x": 2600, "y": 3400, "z": 4300}


def letters(text):
    """Small models are slow to learn where the spaces go."""
    return " ".join(letter for letter in text.lower() if letter.isalpha())


# So few words cannot rule out a small rise in errors.
WIDE = {"margin": 0.5, "normalize": letters}


def speak(folder, name, speakers, each, pitches=PITCHES, hum=0.0, age=30):
    random = np.random.default_rng(list(name.encode()))
    time, rows = np.arange(RATE // 10) / RATE, []
    for speaker in range(speakers):
        for take in range(each):
            words = random.permutation(list(pitches))[: random.integers(2, 4)]
            tones = [np.pad(0.3 * np.sin(2 * np.pi * pitches[w] * time), 600) for w in words]
            samples = np.concatenate(tones)
            samples += hum * np.sin(2 * np.pi * 6000 * np.arange(len(samples)) / RATE)
            path = folder / f"{name}{speaker}-{take}.wav"
            soundfile.write(path, samples + 0.003 * random.standard_normal(len(samples)), RATE)
            rows.append((path.stem, f"{name}{speaker}", str(path), " ".join(words), age))
    return pl.DataFrame(rows, schema=["id", "speaker", "audio", "text", "age"], orient="row")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    shape = {"feat_extract_norm": "layer", "conv_bias": True, "num_hidden_layers": 1}
    shape |= {"conv_dim": (32,) * 7, "num_conv_pos_embeddings": 4}
    untrained = save_model(folder / "untrained", "Wav2Vec2ForCTC", **shape)
    known = pl.concat([speak(folder, "known", 12, 6), speak(folder, "humming", 12, 6, hum=0.1)])
    recipe = {
        "updates": 800,
        "batch_seconds": 4,
        "normalize": "lower",
        "learning_rate": 0.01,
        "precision": "float32",
    }
    base = fairhear.train(known, model=untrained, trainable_layers=1, out=folder / "base", **recipe)
    young = speak(folder, "young", 32, 6, HIGHER, age=7)
    # A word that nobody hears gives everyone else errors to compare.
    adults = speak(folder, "adult", 16, 6).with_columns(text=pl.col("text") + " x")
    with pytest.MonkeyPatch.context() as patch:
        # A model this small needs larger and more steps than a real one.
        defaults = METHODS["ctc"].defaults | {"learning_rate": 0.005, "batch_seconds": 2, "mask": 0}
        patch.setitem(METHODS, "ctc", replace(METHODS["ctc"], defaults=defaults))
        yield {
            "base": base.out,
            "corpus": pl.concat([young, adults]),
            "strangers": speak(folder, "stranger", 12, 8, hum=0.1).drop("age"),
        }


@pytest.fixture(scope="module")
def fixed(world, tmp_path_factory):
    """Also every row that it trained on."""
    trained_on, train = [], once.train

    def watched(corpus, **options):
        trained_on.append(corpus.table)
        return train(corpus, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(once, "train", watched)
        out = tmp_path_factory.mktemp("fixed")
        result = fairhear.fix(world["corpus"], model=world["base"], cohort=YOUNG, out=out, **WIDE)
    return result, trained_on[0]


def heard(rows, model):
    return fairhear.transcribe(rows, model=model).table


def test_the_gap_closes_on_speakers_that_were_not_trained_on(fixed):
    result, trained_on = fixed
    assert result.passed and result.kind == "routed"
    assert result.cohort.bottom.baseline_wer > 0.5 and result.outcome.bottom_werr > 0.5
    assert (result.cohort.bottom.speakers, result.cohort.top.speakers) == (8, 4)
    assert not set(result.comparison.table["speaker"]) & set(trained_on["speaker"])
    assert trained_on["speaker"].str.starts_with("young").mean() > 0.6


def test_the_folder_gives_the_output_that_was_judged_wherever_it_is_moved(fixed, world, tmp_path):
    result = fixed[0]
    moved = shutil.copytree(result.model, tmp_path / "moved")
    tested = world["corpus"].join(result.comparison.table, on="id", how="semi")
    after = fairhear.score(heard(tested, moved), normalize=letters)
    assert after.errors == result.outcome.overall.errors
    assert not Path(result.out, ".unfinished-fix").exists()


def test_the_explorer_opens_the_folder_with_its_voices_and_its_changes(fixed):
    with fairhear.explore(fixed[0].out, browser=False, port=0) as explorer:
        visitor = Visitor(explorer.address)
        assert f"The fix for {YOUNG} passed." in visitor.read("/")
        assert visitor.page("/speakers", cohort=YOUNG).count(' ringed"') == 8
        assert visitor.crawl(1) >= {"/changes", "/sound.wav"}


def test_other_speech_stays_with_the_base(fixed, world):
    before, after = (heard(world["strangers"], m) for m in (world["base"], fixed[0].model))
    assert after["hypothesis", "confidence"].equals(before["hypothesis", "confidence"])


def test_a_program_gets_the_same_texts_from_arrays(fixed, world):
    rows = world["corpus"].gather_every(20)
    recognise = fairhear.recogniser(fixed[0].model)
    found = recognise([soundfile.read(path, dtype="float32")[0] for path in rows["audio"]])
    assert [text for text, _ in found] == heard(rows, fixed[0].model)["hypothesis"].to_list()
    assert recognise([]) == []
    with pytest.raises(InputError, match="type int16"):
        recognise([np.zeros(100, np.int16)])


def test_the_result_and_the_report_say_what_was_not_checked(fixed):
    result = fixed[0]
    saved = json.loads(Path(result.out, "result.json").read_bytes())
    assert saved == json.loads(json.dumps(result.to_dict()))
    assert saved["passed"] and saved["comparison"]["passed"] and not saved["to_try"]
    assert {"other-speech", "sentences-shared"} <= {note.code for note in result.not_checked}
    page = Path(result.out, "report.html").read_text()
    assert "age &lt;= 8" in page and "Speech from elsewhere" in page and "young3" not in page
    assert "fix_cohort" not in page + result._repr_html_()


def test_a_changed_or_broken_folder_is_refused(fixed, world, tmp_path):
    folder, rows = shutil.copytree(fixed[0].model, tmp_path / "model"), world["corpus"][:2]
    with (folder / "base" / "config.json").open("a") as file:
        file.write("\n")
    with pytest.raises(InputError, match="has changed since"):
        heard(rows, folder)
    (folder / "router.safetensors").unlink()
    with pytest.raises(InputError, match="is damaged"):
        heard(rows, folder)


def test_preserved_speech_gives_one_model_that_transformers_loads(world, tmp_path):
    untranscribed = world["strangers"].drop("text")
    options = {"model": world["base"], "cohort": YOUNG, "out": tmp_path, **WIDE}
    result = fairhear.fix(world["corpus"], preserve=untranscribed, **options)
    assert result.passed and result.kind == "merged"
    assert result.to_dict()["preserved"]["changed"] <= 0.05
    assert not hasattr(
        transformers.AutoModelForCTC.from_pretrained(result.model).config, "fairhear"
    )


def test_where_no_one_model_can_serve_both_the_preserved_speech_is_routed_round(world, tmp_path):
    # These strangers use the young's tones, so training on the young must change their text.
    strangers = speak(tmp_path, "odd", 12, 4, HIGHER, hum=0.01).drop("text", "age")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fairhear.commands.fix.data._PRESERVED", 0.001)
        options = {"model": world["base"], "cohort": YOUNG, "out": tmp_path / "out", **WIDE}
        result = fairhear.fix(world["corpus"], preserve=strangers, **options)
    assert result.kind == "routed" and result.routed["preserved"] == 0
    assert result.preserved.passed and result.routed["bottom"] > 0.5


def test_a_teacher_stands_in_for_every_transcript_of_the_cohort(world, tmp_path):
    corpus = world["corpus"]
    is_tested = pl.col("speaker").str.contains(r"1\d")
    rest, texts = corpus.filter(~is_tested), {}
    for path, text in corpus["audio", "text"].rows():
        texts[soundfile.read(path, dtype="float32")[0][:50].tobytes()] = f"{text.capitalize()}."

    def teacher(clips):
        return [texts[clip[:50].tobytes()] for clip in clips]

    result = fairhear.fix(
        rest.filter(pl.col("age") > 8),
        test=corpus.filter(is_tested),
        # With the test speakers, who must be left out, and without labels.
        pool=corpus.filter(pl.col("age") <= 8).drop("text", "age"),
        teacher=teacher,
        model=world["base"],
        cohort=YOUNG,
        out=tmp_path,
        **WIDE,
    )
    assert result.passed and result.speech["taught"] == result.speech["cohort"]
    assert result.ledger.counts()["a speaker of the test set"] == 10 * 6
    assert "pool-taken-whole" in result.to_dict()["note_codes"]


def test_without_a_cohort_it_takes_an_audits_worst_and_a_stopped_run_resumes(world, tmp_path):
    def fix():
        return fairhear.fix(world["corpus"], model=world["base"], out=tmp_path, **WIDE)

    def stop(*_):
        raise KeyboardInterrupt

    save, train = Checkpoint.save, once.train
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(once, "train", lambda rows, **o: train(rows, checkpoint_seconds=0, **o))
        patch.setattr(Checkpoint, "save", lambda *given: stop(save(*given)))
        fix()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tuning, "learn_router", stop)
        fix()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(once, "train", None)
        result = fix()
    assert result.training.resumed_at == 1
    assert "cohort-from-audit" in result.to_dict()["note_codes"]
    assert result.cohort.bottom.baseline_wer > 0.5 and result.gain_shown


def test_a_study_sets_a_fix_against_the_untrained_model_here_and_elsewhere(world, tmp_path):
    is_tested = pl.col("speaker").str.contains(r"1\d")
    parts = {"train": world["corpus"].filter(~is_tested), "test": world["corpus"].filter(is_tested)}
    lost = world["strangers"].head(1).with_columns(id=pl.lit("lost"), audio=pl.lit("absent.wav"))
    for name, rows in (parts | {"elsewhere": pl.concat([world["strangers"], lost])}).items():
        rows.write_csv(tmp_path / f"{name}.csv")
    (tmp_path / "study.toml").write_text(f"""
        cohort = "{YOUNG}"
        seeds = [0]
        normalize = "lower"
        data = {{ train = "train.csv", test = "test.csv", elsewhere = "elsewhere.csv" }}
        train = {{ model = "{world["base"]}" }}
        arm = [{{ name = "base", untrained = true }}, {{ name = "fixed", fix = {{}} }}]
    """)
    result = fairhear.study(tmp_path / "study.toml", out=tmp_path / "out")
    base, fixed = result.to_dict()["arms"]
    before = fairhear.score(heard(parts["test"], world["base"]), normalize="lower")
    assert base["wer"] == before.wer and base["hours"] == 0
    assert fixed["bottom_werr"] == fixed["capped"]["bottom_werr"] > 0.2
    assert fixed["elsewhere"]["errors"] == base["elsewhere"]["errors"]
    assert result.ledger.counts() == {"no hypothesis, elsewhere": 1}
    assert "Elsewhere, fixed" in result._repr_html_()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(once, "train", None)
        assert fairhear.study(tmp_path / "study.toml", out=tmp_path / "out").runs == result.runs


def test_too_little_time_exits_1_and_says_what_to_try(world, tmp_path):
    world["corpus"].write_csv(corpus := tmp_path / "corpus.csv")
    options = "--model", world["base"], "--cohort", YOUNG, "--minutes", 0.001
    run = run_cli("fix", corpus, *options, "--out", tmp_path / "out")
    assert run.returncode == 1, run.stderr
    assert "Not passed" in run.stdout and "To try:" in run.stdout and "Do not ship" in run.stdout


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (pl.col("speaker") != "", {"cohort": "speaker = 'young1'"}, "needs 3 transcribed test"),
        (pl.col("age") > 8, {"test": "young"}, "share"),
        (pl.col("age") > 0, {"pool": "strangers"}, "needs a --teacher"),
        (pl.col("age") > 0, {"teacher": print}, "nothing to transcribe"),
        (pl.col("age") > 0, {"model": print}, "A function cannot be fine-tuned"),
    ],
)
def test_what_cannot_work_is_refused_before_training(world, tmp_path, change, options, message):
    named = {"young": world["corpus"], "strangers": world["strangers"]}
    options = {key: named.get(value, value) for key, value in options.items()}
    options = {"model": world["base"], "cohort": YOUNG, "out": tmp_path / "out"} | options
    with pytest.raises(InputError, match=message):
        fairhear.fix(world["corpus"].filter(change), **options)
    assert not (tmp_path / "out").exists()
