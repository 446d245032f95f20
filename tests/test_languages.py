import pytest

from fairhear.corpus.formats.code_pages import usual_encodings
from fairhear.languages import subtags


@pytest.mark.parametrize(
    ("written", "code", "page"),
    [
        ("English", "en", "cp1252"),
        (" tr-TR", "tr", "cp1254"),
        ("srp", "sr", "cp1251"),
        ("srp_Latn", "sr", "cp1250"),
        ("pes", "fa", "cp1256"),
        ("cmn-Hant", "zh", "cp950"),
        ("yue", "yue", "cp950"),
    ],
)
def test_every_way_of_writing_a_language_gives_its_code_and_code_page(written, code, page):
    assert subtags(written)[0] == code
    assert usual_encodings(written).endswith(page)
