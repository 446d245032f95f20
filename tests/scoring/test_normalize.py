import unicodedata

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scoring_support import counts, scored

import fairhear
from fairhear import InputError
from fairhear.scoring.normalize import normalize_texts

# Each line is one spelling, then others of the same spoken words.
SAME_IN_ENGLISH = """
don't | don’t | DON'T | donʼt | don`t | do n't
gate forty seven | Gate 47. | gate forty-seven
colour | color | COLOUR
the neighbour's theatre | the neighbor's theater
archaeology | archeology
1250 | twelve fifty | one thousand two hundred fifty | one thousand two hundred and fifty
1250 | twelve hundred and fifty | one two five zero | one two five oh | 1,250 | １２５０
100 | one hundred | a hundred
105 | one hundred and five | one oh five
1905 | nineteen oh five | nineteen hundred and five
1900 | nineteen hundred | one thousand nine hundred
2005 | two thousand five | two thousand and five | twenty oh five
2024 | twenty twenty four | two thousand and twenty-four
1,000,000 | one million | a million | 1 million | 1000000
1,00,000 | one lakh | one hundred thousand
2,300,017 | two million three hundred thousand and seventeen
0 | zero | oh | nought
007 | zero zero seven | double oh seven | oh oh seven
555-1234 | five five five one two three four | triple five twelve thirty four
4155550123 | four one five five five five zero one two three
1st 2nd 3rd 12th 20th 21st | first second third twelfth twentieth twenty-first
the 100th | the hundredth | the one hundredth
3.14 | three point one four | three point fourteen
0.5 | zero point five | point five | nought point five | .5
2.5 | two point five | two and a half | 2½ | 2 1/2
version 1.2.3 | version one point two point three
3/4 | three quarters | three fourths | ¾
1/2 | a half | one half
24/7 | twenty four seven
$5 | five dollars | 5 dollars | $5.00 | $ 5 | 5$ | $5 dollars
$1 | one dollar | a dollar
a $5 bill | a five dollar bill
$5.50 | five dollars and fifty cents | five dollars fifty | five fifty
$0.99 | ninety nine cents | 99¢
£1,250 | one thousand two hundred and fifty pounds
$2.5 million | two point five million dollars | $2.5m
$5-10 | five to ten dollars | $5-$10
€20 | twenty euros | 20 €
50k | fifty thousand | fifty k
50% | fifty percent | fifty per cent | 50 %
2.5% | two point five percent
10-20% | ten to twenty percent
-5 | minus five | negative five | −5
20°C | twenty degrees celsius | 20 ℃
5 km | five kilometres | five kilometers | 5km | five k m
3:30 | three thirty | half past three
3:05 pm | three oh five p m | three oh five pm | 3:05 P.M. | 3.05pm
at 3:00 | at three | at three o'clock | at 3 o'clock
9am | nine a m | nine a.m. | 9 AM | 9:00 a.m. | nine am
14:00 | fourteen hundred
the 1990s | the nineteen nineties | the 1990's
the '80s | the eighties
the 1800s | the eighteen hundreds
the 2000s | the two thousands
May 5, 2020 | may fifth twenty twenty | May 5th 2020 | may the fifth two thousand twenty
5 May | the fifth of may | five may
4/9/1865 | april ninth eighteen sixty five | the fourth of september 1865 | four nine 1865
2024-03-01 | march first twenty twenty four
on Jan. 5, 2020 | on january fifth twenty twenty | on Jan 5th 2020 | on jan five twenty twenty
on 3 Sept | on the third of september
the 1st-2nd | the first to second
2/3rds | two thirds
1/100 | one hundredth | 1/100th
a 5-km run | a five kilometer run | a 5km run
a 5km-long road | a five kilometre long road
a 4x4 | a four by four | a 4 x 4
0800 | oh eight hundred | zero eight zero zero
five o'clock | five o clock
$5/month | five dollars per month
a $5 million-dollar home | a five million dollar home
№ 5 | number five
it's R&D | it&apos;s R&amp;D | it &#39;s &quot;R&D&quot; &lt;unk&gt;
a b | a [throat clearing] b | a [door slams shut] b | a [バックグラウンドノイズ] b
a b | a [phone rings] b | a [Speaker 1] b | a [sighs deeply] b | a [sound of rain] b | a [音乐] b
World War II | world war two | WORLD WAR 2
No. 5 | number five
my #1 | my number one
COVID-19 | covid nineteen
a 21-year-old | a twenty one year old
an mp3 | an m p three | an MP3
C08P1 | c zero eight p one
well-known | well known | well‑known | Well - known
e-mail | email | e mail
wait—what | wait what | wait... what?! | "wait" (what)
the U.S.A. | the USA | the u s a | the usa
the BBC's | the b b c's | the bbc's
Mr. Smith | mister smith | MR SMITH
Dr. Who | doctor who
Main St. | main street
OK | okay | O.K.
R&D | r and d
example.com | example dot com
the dogs' 'bowl' | the dogs bowl
it 's | it's
a 't-shirt' | a t shirt
PhD | Ph.D. | p h d
umm | um | %um
mm-hmm | mhm | mm hmm
a <LAUGH> b | a b | a [noise] b | a<unk>b | a [door slams] b | a {BREATH} b | a ++NOISE++ b
yes | [laughter-yes] | <|en|> yes ♪ | <i>yes</i>
a\u00a0b\u3000c\td | a b c d | a\u2003b\u2009c\u202fd
office | oﬃce | of\u00adfice | \ufeffoffice\u200b | ｏｆｆｉｃｅ | office™
café | cafe\u0301 | CAFÉ
encyclopædia | encyclopaedia
bus stop | bus\u200bstop | \u200ebus\u200f \u2066stop\u2069
Prof. Okoro | professor okoro | prof okoro
6'2" | six foot two | six feet two inches | 6 foot 2 | six two | 6′2″ | 6’ 2”
3 000 000 | three million | 3,000,000 | 3000000 | 3\u202f000\u202f000
$40 000 | forty thousand dollars | $40,000
12 500 | 12,500 | twelve thousand five hundred | twelve five hundred
$7 100 times | seven dollars a hundred times
<8 | less than eight | under 8
he said [yes] | he said yes | [H]e said [yes.] | he sai[d] yes | he [said] yes
a b | a [gasps] b | a [SPN] b | a [BLANK_AUDIO] b | a [typing] b | a [sic] b | a [...] b
a b | a [vocalized-noise] b | a [Music] b | a [SPEAKER_01] b | a [spk] b | a [rires] b
[Ada]'s turn | ada's turn
HE SAID [YES] | he said yes
we th[ink]- know | we th know
go on now | go<00:00:03.500><c> on</c><00:03.900><c.yellow> now</c> | go<00:00:03.500>on now
go on now | <|0.00|> go on<|1.20|><|1.20|>now<|2.00|> | [00:01.000 --> 00:02.500] go on now
go on now | [0.00s -> 2.50s] go on now | [00:12.30]go on now | [_BEG_] go on now[_TT_150]
go on now | 00:00:01,000 --> 00:00:02,000 go on now | <v Ada Obi>go on</v> <lang en-GB>now</lang>
go on now | {\\an8}go on\\N{\\i1}now{\\i0} | <font face="Gill Sans" size=2><b>G</b>o on</font> now
"""

# Errors, a reference, and a hypothesis with other spoken words.
DIFFERENT_IN_ENGLISH = """
1 | one two three | one two four
1 | 47 | forty eight
1 | 15 | fifty
1 | 1250 | 1251
1 | 3.5 | 35
1 | 3.14 | 314
2 | 007 | 7
1 | -5 | 5
1 | 50% | 50
1 | $5 | 5
1 | $5 | £5
1 | $1.50 | $150
1 | 1st | one
1 | forty seven | four seven
1 | one hundred and five | one hundred five
1 | um yes | yes
1 | uh | um
1 | mm hmm | hmm
2 | he left (I think) early | he left early
2 | he left [I think] early | he left early
2 | he said [sounds good] | he said
3 | he said [ring me later] | he said
5 | he [the speaker of the house] left | he left
3 | he left [out of sight] | he left
7 | 他说[我们明天去北京] | 他说
1 | he said [yes] | he said
1 | ask [Maria] now | ask now
1 | ask Jan | ask january
1 | sales rep | sales representative
1 | gen z | general z
1 | thanks hon | thanks honorable
1 | rev it | reverend it
1 | the cause | the because
1 | no five | number five
1 | main street | main saint
1 | we're | were
1 | it's | its
1 | he'll | hell
2 | don't | do not
2 | gonna | going to
2 | john's | john is
1 | tranquilly | tranquility
1 | resume | résumé
1 | a second | a two
2 | x < 5 and y > 3 | x five three
"""

SAME_ELSEWHERE = [
    ("tr", "IŞIK İstanbul", "ışık istanbul"),
    ("en", "İstanbul", "İstanbul".lower()),
    ("de", "Die STRASSE", "die Straße"),
    ("de", "E-Mail", "Email"),
    ("el", "ΟΔΟΣ", "οδος"),
    ("fr", "l’été, « déjà » !", unicodedata.normalize("NFD", "l' été déjà")),
    ("hi", "यह २५ है।", "यह 25 है"),
    ("hi", "\u095bरा", "ज\u093cरा"),
    ("ar", "مرحـــبا، ﻻ؟", "مرحبا لا"),
    ("fa", "مي\u200cكند", "میکند"),
    ("fa", "کتاب\u200cها را", "کتاب ها را"),
    ("en", "مي\u200f\u200cكند", "می کند"),
    ("fa", "خان\u06c0 ما", "خان\u0647\u0654 ما"),
    ("ar", "کبیر", "كبير"),
    ("hy", "Եվ արև", "և արեւ"),
    ("hi", "क्\u200cष क्\u200dष", "क्ष क्ष"),
    ("mr", "दर्\u200dया", "द\u0931्या"),
    ("fr", "Sœur [rires]", "soeur"),
    ("fr", "il dit [oui]", "il dit oui"),
    ("el", "ΚΑΛΟΣ φίλοσ", "καλός φίλος"),
    ("ja", "<ruby>猫<rt>ねこ</rt></ruby>です", "猫です"),
    ("ml", "അവന്\u200d", "അവൻ"),
    ("ro", "şi", "și"),
    ("uk", "пʼять", "п'ять"),
    ("ja", "ｶﾞｲﾄﾞ、です。", "ガイドです"),
    ("ja", "5㌔、3㎞", "5キロ 3km"),
    ("zh", "我 想 买 iPhone。", "我想买iphone"),
    ("en", "我买了iPhone 15", "我 买 了 iphone 15"),
    ("he", 'צה"ל', "צה״ל"),
    ("ko", unicodedata.normalize("NFD", "한국어"), "한국어"),
]
DIFFERENT_ELSEWHERE = [
    ("hi", "दिल", "दाल"),
    ("en", "दिल", "दाल"),
    ("ta", "கல்", "கால்"),
    ("ar", "عَلِمَ", "عُلِمَ"),
    ("tr", "SIK", "sik"),
    ("de", "Maße", "Masse"),
    ("vi", "ma", "má"),
    ("ru", "мой", "мои"),
    ("fr", "centre", "center"),
    ("fr", "5", "five"),
    ("es", "50 %", "50"),
    ("ru", "№5", "5"),
    ("de", "3,5", "35"),
    ("en", "2024年", "2024"),
    ("en", "उम्र 25", "उम्र 26"),
]


def lines(block):
    return [line.split(" | ") for line in block.strip().split("\n")]


@pytest.mark.parametrize("spellings", lines(SAME_IN_ENGLISH), ids=lambda line: line[0])
def test_spellings_of_the_same_words_are_equal_on_either_side(spellings):
    first, others = [spellings[0]] * len(spellings), spellings
    score = scored(first + others, others + first)
    assert score.table.filter(pl.col("errors") > 0).select("text", "hypothesis").rows() == []
    assert score.cer == 0


@pytest.mark.parametrize(("errors", "left", "right"), lines(DIFFERENT_IN_ENGLISH))
def test_other_spoken_words_are_errors(errors, left, right):
    assert scored([left, right], [right, left]).table["errors"].to_list() == [int(errors)] * 2


@pytest.mark.parametrize(("language", "left", "right"), SAME_ELSEWHERE)
def test_encodings_of_the_same_words_are_equal(language, left, right):
    assert scored([left, right], [right, left], language=language).errors == 0


@pytest.mark.parametrize(("language", "left", "right"), DIFFERENT_ELSEWHERE)
def test_no_script_is_damaged(language, left, right):
    assert scored(left, right, language=language).errors == 1


def test_digits_expand_to_words_and_never_the_reverse():
    assert counts("one two three", "one two four") == (3, 1, 0, 0)
    assert counts("one two three", "124") == (3, 1, 0, 0)
    assert counts("one two three", "one two four", normalize="whisper") == (1, 1, 0, 0)


def test_a_reference_keeps_its_usual_reading_unless_another_has_fewer_errors():
    assert counts("1250", "1250") == (2, 0, 0, 0)
    assert counts("1250", "1,250") == (2, 0, 0, 0)
    assert counts("1250", "v w x y z") == (2, 2, 0, 3)
    assert counts("1250", "one thousand two hundred sixty") == (5, 1, 0, 0)


def test_normalize_texts_gives_the_usual_reading():
    texts = ["Don’t <LAUGH> pay $1,250 in 1984!", None, "", "Mr. O'Neil's 2nd e-mail", "उम्र २५"]
    assert normalize_texts(pl.Series("text", texts)).to_list() == [
        "don't pay one thousand two hundred fifty dollars in nineteen eighty four",
        None,
        "",
        "mister o'neil's second e mail",
        "उम्र 25",
    ]
    assert normalize_texts(pl.Series([" A\u00a0 b, "]), "none").to_list() == ["A b,"]
    assert normalize_texts(pl.Series([], dtype=pl.String)).to_list() == []
    assert normalize_texts(pl.Series([None])).to_list() == [None]


def test_every_number_matches_only_its_own_name():
    from whisper_normalizer.english import EnglishNumberNormalizer

    numbers = [*range(2, 1100), *range(2100, 10**7, 7919), 10**14 + 1]
    names = normalize_texts(pl.Series([f"{number:,}" for number in numbers])).to_list()
    assert list(map(EnglishNumberNormalizer(), names)) == list(map(str, numbers))
    digits = list(map(str, numbers))
    assert scored(digits, names).errors == 0
    assert scored(digits[1:], names[:-1]).table["errors"].min() > 0


AWKWARD = st.lists(
    st.sampled_from([*"0019 .,:/-'$%<>[]{}()½²\ufdd0\ufdd1\ufdd2\n", "th", "am", "May ", "s", "AB"])
    | st.characters(codec="utf-8"),
    max_size=14,
).map("".join)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(AWKWARD, min_size=25, max_size=25), st.sampled_from(["en", "de", "tr"]))
def test_any_text_equals_itself(texts, language):
    score = scored(texts, texts, language=language)
    assert score.errors == 0
    assert not score.table["scored_text"].str.contains("[\ufdd0-\ufdd2]").any()


def test_a_huge_number_is_read_digit_by_digit():
    assert counts("12" * 3000, "one two " * 3000) == (6000, 0, 0, 0)


def test_none_splits_on_white_space_and_does_nothing_else():
    assert counts("Gate <unk> 47. \ufdd0", "gate\t<unk>  47 \ufdd0", normalize="none") == (
        4,
        2,
        0,
        0,
    )


@pytest.mark.parametrize("normalize", ["default", "lower", "whisper"])
@pytest.mark.parametrize(
    ("language", "capitals", "small"),
    [
        ("tr", "KIRMIZI İNCİ", "kırmızı inci"),
        ("tr-TR", "I\u0307NCI\u0307", "inci"),
        ("az", "QIZIL İL", "qızıl il"),
        ("lt", "KÌTAS", "ki\u0307\u0300tas"),
        ("el", "ΦΩΣ ΦΩΣ", "φως φωσ"),
    ],
)
def test_case_follows_the_language(normalize, language, capitals, small):
    assert scored(capitals, small, normalize=normalize, language=language).errors == 0


def test_lower_keeps_the_two_turkish_letters_apart():
    assert scored("KIR", "kir", normalize="lower", language="tr").errors == 1
    assert scored("KIR", "kir", normalize="lower").errors == 0


def test_whisper_is_the_librarys_normaliser():
    assert counts("um I'm sure", "I am sure", normalize="whisper") == (3, 0, 0, 0)
    assert scored("दिल", "दाल", normalize="whisper", language="hi").errors == 0


def test_a_users_function_by_value_or_by_name(tmp_path, monkeypatch):
    assert scored("A b", "a B", normalize=str.upper).errors == 0
    (tmp_path / "house_rules.py").write_text("def clean(text):\n    return text.strip('!')\n")
    monkeypatch.chdir(tmp_path)
    score = scored("go!", "go", normalize="house_rules:clean")
    assert (score.errors, score.settings.normalize) == (0, "house_rules:clean")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalize": "basic"}, "no normaliser 'basic'"),
        ({"normalize": "no_such_module:clean"}, "Cannot load"),
        ({"normalize": "math:pi"}, "not a function"),
        ({"normalize": str.split}, "returned list"),
        ({"normalize": int}, "failed on 'a'"),
        ({"language": "Turkish"}, "not a language code"),
        ({"costs": "nist"}, "levenshtein or sclite"),
        ({"unit": "phone"}, "--unit phone: choose"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fairhear.score(["a"], hyp=["a"], **options)


@pytest.mark.parametrize("language", ["en-GB", "EN_us", "eng", "English"])
def test_english_by_any_name(language):
    assert scored("2 colours", "two colors", language=language).errors == 0
