"""The ways of writing one language's code."""

import re

# Each two-letter code that something here has a rule for, with the language's other codes.
_OTHER_CODES = """
    ar:ara az:aze,azj ba:bak be:bel bg:bul bs:bos ca:cat cs:ces,cze da:dan de:deu,ger el:ell,gre
    en:eng,english es:spa et:est fa:fas,per,pes,prs fi:fin fr:fra,fre he:heb,iw hi:hin hr:hrv
    hu:hun id:ind it:ita ja:jpn kk:kaz ko:kor ky:kir lt:lit lv:lav mk:mkd,mac mn:mon nb:nob
    nl:nld,dut pl:pol pt:por ro:ron,rum ru:rus sk:slk,slo sl:slv sq:sqi,alb sr:srp sv:swe tg:tgk
    th:tha tk:tuk tr:tur tt:tat ug:uig uk:ukr ur:urd uz:uzb vi:vie yi:yid zh:zho,chi,cmn
"""
_CODE_OF: dict[str, str] = {
    other: code
    for code, others in re.findall(r"(\w+):(\S+)", _OTHER_CODES)
    for other in others.split(",")
}


def subtags(language: str) -> list[str]:
    """The language's usual code, then any script or region: `sr` and `latn` for `srp_Latn`."""
    code, *rest = re.split("[-_]", str(language).strip().lower())
    return [_CODE_OF.get(code, code), *rest]
