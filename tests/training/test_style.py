import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairhear.training.style import in_style_of_model

# Rows that settle both styles, whatever the row under test.
PLAIN, WRITTEN = ["WE SAW PARIS AND I LEFT"] * 12, ["We saw Paris, and I left."] * 3


def styled(reference, hypothesis, references=PLAIN, hypotheses=WRITTEN):
    texts = pl.Series([reference, *references]), pl.Series([hypothesis, *hypotheses])
    return in_style_of_model(*texts)[0]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "wanted"),
    [
        ("WELL TOM IS IT YOURS", "Well, Tom, is it yours?", "Well, Tom, is it yours?"),
        ("STOP WE GO NOW", "Stop. Wee go now!", "Stop. We go now!"),
        # The model's mistakes never come along, and unheard words get its usual spelling.
        ("THEN I LOVED PARIS", "Ten eyes, loft Harris.", "Then I loved Paris."),
        ("SO THE DOG RAN", "The dog ran.", "So the dog ran."),
        ("IT'S EIGHT O'CLOCK", "It's 8 o'clock.", "It's eight o'clock."),
        ("IT COST 3.50 TODAY", "It cost 3.50 today.", "It cost 3.50 today."),
        ("NOBODY HEARD", "", "Nobody heard"),
        ("", "Thank you.", ""),
    ],
)
def test_the_models_capitals_and_marks_go_on_the_references_words(reference, hypothesis, wanted):
    assert styled(reference, hypothesis) == wanted


def test_scripts_without_spaces_or_capitals():
    assert styled("你好我是小明", "你好，我是小名。", ["好"], ["好。"]) == "你好，我是小明。"
    assert styled("मैं घर जाता हूँ", "मैं घर जाती हूँ।", ["घर"], ["घर।"]) == "मैं घर जाता हूँ।"


def test_only_what_the_corpus_lacks_and_the_model_writes_is_added():
    assert styled("Ask mcDonald now", "ask McDonald, now.", ["We saw it"]) == "Ask mcDonald, now."
    assert styled("ask tom; now", "Ask Tom, now.", ["so, yes."]) == "Ask Tom; now"
    assert styled("ASK TOM", "ask tim", hypotheses=["we saw"]) == "ask tom"


@given(*[st.lists(st.sampled_from(["a", "Be", "c,", "D.", "é?", "-", "f'g"]), max_size=8)] * 2)
def test_the_words_never_change(reference, hypothesis):
    def bare(text):
        return [word.strip(",.?").upper() for word in text.split()]

    reference = " ".join(bare(" ".join(reference)))
    assert bare(styled(reference, " ".join(hypothesis))) == reference.split()
