import polars as pl
import pytest

from fairhear.scoring.wrong_language import wrong_language

ENGLISH = [
    "we walked down to the river before breakfast",
    "my sister would like another cup of tea",
    "nobody knows where the children have gone",
    "it was raining when the train finally arrived",
]
SPANISH = [
    "mañana vamos a comer con mis abuelos en el pueblo",
    "no sé dónde he dejado las llaves del coche",
]
RUSSIAN = ["завтра мы поедем к бабушке в деревню", "я не знаю где лежат мои ключи"]
HINDI = ["कल हम अपने गाँव जाएँगे", "मुझे नहीं पता कि चाबी कहाँ है"]
MANDARIN = ["我们明天去看奶奶", "我不知道钥匙在哪里"]
JAPANESE = ["明日は祖母の家に行きます", "鍵がどこにあるか分かりません"]
# The identifier has no Samoan.
SAMOAN = ["o le a matou o i le nuu taeao", "ou te le iloa po o fea o iai ki o le taavale"]
WELSH = "Rydw i'n meddwl bod y plant wedi mynd i'r ysgol heddiw."
MALAY = "Saya tidak tahu di mana anak-anak itu pergi semalam."


@pytest.mark.parametrize("given", ["paired", "references", "nothing"])
@pytest.mark.parametrize(
    ("corpus", "output", "is_wrong"),
    [
        (ENGLISH, "Ви вокт даун ту зе ривер.", True),
        (ENGLISH, "We walked даун to the river.", True),
        (ENGLISH, "we walked 下", True),
        (ENGLISH, WELSH, True),
        (ENGLISH, MALAY, True),
        (ENGLISH, SPANISH[0], True),
        (ENGLISH, "We walked down to the café for crème brûlée.", False),
        (ENGLISH, "Café.", False),
        (ENGLISH, "José María García Núñez", False),
        (ENGLISH, "it is 5 μm wide, or π", False),
        (ENGLISH, "VI VOKA DAN TU ZA RIVA BIFO BREKFASTA", False),
        (ENGLISH, "purple elephants juggle quantum marmalade", False),
        (ENGLISH, "Ha ha ha ha ha.", False),
        (ENGLISH, "", False),
        (SPANISH, "la señora compró pescado fresco ayer", False),
        (SPANISH, ENGLISH[2], True),
        (RUSSIAN, "вчера купил новый iPhone", False),
        (RUSSIAN, ENGLISH[0], True),
        (HINDI, "کل ہم اپنے گاؤں جائیں گے", True),
        (HINDI, "कल हम office जाएँगे", False),
        (MANDARIN, "我們明天去看奶奶", False),
        (MANDARIN, JAPANESE[0], True),
        (JAPANESE, "アシタハソボノイエニイキマス", False),
        (SAMOAN, "sa alu le tamaitiiti i le aoga ananafi", False),
        (MANDARIN + ENGLISH, "我们明天 go shopping 好不好", False),
        (HINDI + ENGLISH, "tomorrow हम अपने गाँव जाएँगे", False),
        (HINDI + ENGLISH, RUSSIAN[0], True),
        (SPANISH + ENGLISH, "la señora compró pescado fresco ayer", False),
        (SPANISH + ENGLISH, WELSH, True),
    ],
)
def test_the_corpus_says_what_is_right_whatever_the_default_language(
    corpus, output, is_wrong, given
):
    if given != "paired" and (corpus, output) == (SPANISH, ENGLISH[2]):
        is_wrong = False  # English was stated, and no reference says that this row is not.
    references = pl.Series(corpus * 10)
    outputs = references.clone().scatter(0, output)
    known = None if given == "nothing" else references
    flags = wrong_language(outputs, "en", known, paired=given == "paired")
    assert flags.arg_true().to_list() == ([0] if is_wrong else [])


@pytest.mark.parametrize("other", [SPANISH, MANDARIN, RUSSIAN])
def test_a_translation_into_another_of_the_corpuss_languages_is_wrong(other):
    references = pl.Series((other + ENGLISH) * 5)
    outputs = references.clone().scatter(0, "tomorrow we are going to visit my grandmother")
    assert wrong_language(outputs, "en", references, paired=True).arg_true().to_list() == [0]


def test_a_foreign_sentence_that_was_said_is_right():
    references = pl.Series([WELSH, RUSSIAN[0], *ENGLISH * 100])
    assert not wrong_language(references, "en", references, paired=True).any()


def test_the_stated_language_is_right_however_rare():
    outputs = pl.Series([*HINDI, *ENGLISH * 10])
    assert wrong_language(outputs, "en").sum() == 2
    assert wrong_language(outputs, "hin").sum() == 0


def test_references_convict_a_teacher_that_is_always_wrong():
    assert wrong_language(pl.Series(RUSSIAN), "en", pl.Series(ENGLISH)).all()


@pytest.mark.parametrize("outputs", [[], [None], ["", "12"]])
def test_outputs_without_letters_are_not_judged(outputs):
    flags = wrong_language(pl.Series(outputs, dtype=pl.String), "en")
    assert flags.to_list() == [False] * len(outputs)
