"""The code page in which Windows, and so Excel, saves each language's text."""

import re

_LANGUAGES = {
    "cp1250": "sr-latn srp-latn cs ces cze sk slk slo pl pol hu hun ro ron rum hr hrv bs bos "
    "sl slv sq sqi alb tk tuk",
    "cp1251": "az-cyrl uz-cyrl bs-cyrl ru rus uk ukr be bel bg bul mk mkd mac sr srp kk kaz "
    "ky kir tt tat ba bak tg tgk mn mon sah",
    "cp1253": "el ell gre",
    "cp1254": "tr tur az aze uz uzb",
    "cp1255": "he heb iw yi yid",
    "cp1256": "ar ara fa fas per ur urd ug uig ckb",
    "cp1257": "et est lv lav lt lit",
    "cp1258": "vi vie",
    "cp874": "th tha",
    "cp932": "ja jpn",
    "cp949": "ko kor",
    "cp950": "zh-tw zh-hk zh-mo zh-hant yue",
    "gbk": "zh-hans zh zho chi cmn",
}
_PAGE_OF = {tag: page for page, tags in _LANGUAGES.items() for tag in tags.split()}
WESTERN = "cp1252"


def usual_encodings(language: str) -> str:
    """What text in a language may be in, written as `--encoding` takes it."""
    tags = re.split("[-_]", str(language).strip().lower())
    page = _PAGE_OF.get("-".join(tags[:2])) or _PAGE_OF.get(tags[0], WESTERN)
    return f"utf-8,utf-16,{page}"
