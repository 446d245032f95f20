import subprocess
import sys
from pathlib import Path

import pytest
from support import SYNTHETIC
from tiny_models import save_model, save_whisper

import fairhear
from fairhear.models import inference
from fairhear.models.inference import embed_rows, frames_of_rows, transcribe_rows
from fairhear.models.source import Model, find_model

ONE_FILE = """
from fairhear.models.protocols import Transcript

def revision(name):
    return "1"

class Parrot:
    rate = 8000

    def __init__(self, model):
        self.word = model.source.name.partition(":")[2]

    def transcribe(self, batch):
        return [Transcript(self.word, 0.25) for _ in batch]
"""
ONE_ENTRY = """
import sys
import fairhear.models
from fairhear.models.registry import FAMILIES, Family

fairhear.models.__path__.append(".")
FAMILIES["parrot"] = Family(
    names="says:.+", revision_of="parrot:revision", recogniser="parrot:Parrot", uses_torch=False
)
table = fairhear.transcribe(fairhear.read(sys.argv[1])[:2], model="says:hello").table
print(table["hypothesis", "confidence"].rows(), "torch" in sys.modules)
"""


def printed(program, *arguments, cwd=None):
    return subprocess.check_output([sys.executable, "-c", program, *arguments], cwd=cwd, text=True)


def test_a_recogniser_without_states_or_torch_is_one_file_and_one_entry(tmp_path):
    Path(tmp_path, "parrot.py").write_text(ONE_FILE)
    found = printed(ONE_ENTRY, SYNTHETIC / "synthetic.csv", cwd=tmp_path)
    assert found == "[('hello', 0.25), ('hello', 0.25)] False\n"


def test_finding_what_a_name_means_does_not_import_torch(tmp_path):
    names = ("HubertForCTC", "HubertModel", "WavLMForXVector")
    folders = [save_whisper(tmp_path / "whisper"), *(save_model(tmp_path / n, n) for n in names)]
    program = """
import sys
from fairhear.models.source import find_model
print(*(find_model(name).family_name for name in sys.argv[1:]), "torch" in sys.modules)
"""
    assert printed(program, *folders) == "whisper ctc encoder xvector False\n"


@pytest.mark.parametrize("family", ["ctc", "whisper"])
def test_one_forward_pass_serves_the_transcript_and_the_voice(tmp_path, monkeypatch, family):
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "cache"))
    table, folder = fairhear.read(SYNTHETIC / "synthetic.csv")[:1], tmp_path / "model"
    if family == "ctc":
        model = Model(find_model(save_model(folder, "HubertForCTC")))
        frames_of_rows(table, model, 2)
    else:
        model = Model(find_model(save_whisper(folder, positions=8)))
        transcribe_rows(table, model)
    monkeypatch.delattr(inference, "loaded")
    assert transcribe_rows(table, model)[0]["hypothesis"][0]
    assert embed_rows(table, model)[0].to_numpy().shape == (1, 64)
