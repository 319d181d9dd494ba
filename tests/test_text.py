import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newscrawl.extraction.document import Document
from newscrawl.text import as_utf8, decode

GERMAN = "Fähre fällt aus"
CHINESE = "港口管理局今天宣布，由于大雾，前往各岛的渡轮全部停航，恢复时间另行通知。"
RUSSIAN = "Паромная переправа закрыта из-за тумана, сообщили сегодня утром в управлении порта."
JAPANESE = "港の管理事務所は、霧のため島へのフェリーをすべて欠航すると発表しました。"
KOREAN = "항만청은 오늘 짙은 안개로 섬으로 가는 여객선 운항을 모두 중단한다고 밝혔다."


def page(text: str, label: str = "") -> str:
    return (f'<meta charset="{label}">' if label else "") + f"<p>{text}</p>"


@pytest.mark.parametrize(
    ("text", "label", "codec"),
    [
        (GERMAN, "iso-8859-1", "latin-1"),
        ("“Fares” rise by €4 – again", "iso-8859-1", "cp1252"),
        ("“Fares” rise", "us-ascii", "cp1252"),
        ("镕" + CHINESE, "gb2312", "gbk"),
        ("𠮷" + CHINESE, "x-gbk", "gb18030"),
        ("港口管理局今天宣佈渡輪停航，票價€5", "big5", "cp950"),
        ("①" + JAPANESE, "shift_jis", "cp932"),
        (JAPANESE, "euc-jp", "euc_jp"),
        (JAPANESE, "iso-2022-jp", "iso2022_jp"),
        ("똠" + KOREAN, "ks_c_5601-1987", "cp949"),
        (RUSSIAN, "koi8-r", "koi8_r"),
        ("Vapur seferleri “sis” yüzünden İstanbul’da iptal", "iso-8859-9", "cp1254"),
        ("เรือข้ามฟากหยุดให้บริการ", "tis-620", "cp874"),
        (GERMAN, "utf-16", "utf-8"),
        # There is no label to go by.
        (CHINESE, "", "gbk"),
        (RUSSIAN, "", "utf-8"),
        (JAPANESE, "no-such-charset", "cp932"),
        (KOREAN, "base64", "euc_kr"),
        (GERMAN, "", "utf-16"),
        (GERMAN, "gb2312", "utf-8-sig"),
    ],
)
def test_text_comes_out_as_it_was_written(text: str, label: str, codec: str) -> None:
    content = page(text, label).encode(codec)
    assert decode(content) == page(text, label)
    assert [block.text for block in Document(content).blocks] == [text]


def test_the_header_outranks_the_page() -> None:
    content = page(RUSSIAN, "koi8-r").encode("cp1251")
    assert RUSSIAN in decode(content, "text/html; charset=Windows-1251")
    content = page(CHINESE, "gbk").encode()
    assert CHINESE in decode(content, 'text/html; charset="utf-8"')


def test_xml_declarations_count_and_comments_do_not() -> None:
    feed = '<?xml version="1.0" encoding="ISO-8859-2"?><title>Łódź</title>'
    assert decode(feed.encode("iso-8859-2")) == feed
    html = '<!-- <meta charset="koi8-r"> -->' + page("Мост", "windows-1251")
    assert decode(html.encode("cp1251")) == html


def test_one_bad_byte_costs_one_character() -> None:
    content = page(CHINESE, "utf-8").encode() + "港".encode()[:2]
    assert decode(content) == page(CHINESE, "utf-8") + "\ufffd"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE]), st.binary(), st.text())
def test_any_bytes_decode(mark: bytes, content: bytes, label: str) -> None:
    content_type = f"text/html; charset={label}"
    text = decode(mark + content, content_type)
    assert as_utf8(mark + content, content_type).decode(errors="replace") == text
