"""The code page in which Windows, and so Excel, saves each language's text."""

from fairhear.languages import subtags

_LANGUAGES = {
    "cp1250": "sr-latn cs sk pl hu ro hr bs sl sq tk",
    "cp1251": "az-cyrl uz-cyrl bs-cyrl ru uk be bg mk sr kk ky tt ba tg mn sah",
    "cp1253": "el",
    "cp1254": "tr az uz",
    "cp1255": "he yi",
    "cp1256": "ar fa ur ug ckb",
    "cp1257": "et lv lt",
    "cp1258": "vi",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "cp950": "zh-tw zh-hk zh-mo zh-hant yue",
    "gbk": "zh",
}
_PAGE_OF = {tag: page for page, tags in _LANGUAGES.items() for tag in tags.split()}
WESTERN = "cp1252"


def usual_encodings(language: str) -> str:
    """What text in a language may be in, written as `--encoding` takes it."""
    tags = subtags(language)
    page = _PAGE_OF.get("-".join(tags[:2])) or _PAGE_OF.get(tags[0], WESTERN)
    return f"utf-8,utf-16,{page}"
