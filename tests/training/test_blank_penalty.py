import pytest
import torch
from tiny_models import save_model
from tone_speech import tone_corpus
from transformers import AutoModelForCTC

import fairhear
from fairhear.models.source import Model, find_model
from fairhear.training.blank_penalty import heard_with_penalties, write_with_penalty


@pytest.mark.slow
def test_the_written_model_says_what_the_penalty_was_chosen_by(tmp_path):
    rows = fairhear.read(tone_corpus(tmp_path / "audio", speakers=3, each=2))
    base = save_model(tmp_path / "base", "Wav2Vec2ForCTC")
    fairhear.train(rows, model=base, updates=1, out=tmp_path / "tuned")
    tuned = Model(find_model(tmp_path / "tuned"))
    # So large that no rounding can matter: everything is blank, or nothing is.
    silent, wordy = heard_with_penalties(rows, tuned, [-100, 100])
    assert set(silent["hypothesis"]) == {""} and all(wordy["hypothesis"])

    write_with_penalty(tuned, -100, out := tmp_path / "penalised")
    assert set(fairhear.transcribe(rows, model=out).table["hypothesis"]) == {""}
    assert find_model(out).frozen_from == tuned.source.frozen_from is not None
    before, after = (AutoModelForCTC.from_pretrained(each) for each in (tmp_path / "tuned", out))
    change = (after.lm_head.bias - before.lm_head.bias).round()
    assert change[after.config.pad_token_id] == 100 and torch.count_nonzero(change) == 1
