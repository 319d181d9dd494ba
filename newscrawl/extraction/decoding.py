"""Bytes to text, as a browser reads them, except where the bytes disprove the label."""

import codecs
import re
from collections.abc import Iterator

import webencodings
from stringzilla import find, find_first_of

_HEAD_BYTES = 16_384
_SAMPLE_BYTES = 32_768
_OPENING_BYTES = 4096
_NON_ASCII = bytes(range(0x80, 0x100))
# A label stands while no more than this share of the non-ASCII characters fail to decode.
_TOLERATED_DAMAGE = 0.05

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_HEADER_LABEL = re.compile(r"charset\s*=\s*[\"']?\s*([\w.:-]+)", re.IGNORECASE | re.ASCII)
_PAGE_LABEL = re.compile(
    rb"<(?:!--.*?(?:-->|\Z)"  # matched only so that a label inside a comment is passed over
    rb"|(?:meta\s[^<>]{0,300}?charset|\?xml\s[^<>]{0,100}?encoding)\s*=\s*[\"']?\s*([\w.:-]+))",
    re.IGNORECASE | re.DOTALL,
)
_NON_ASCII_TEXT = re.compile(rb"[\x80-\xff][^<]{0,2000}")

# What browsers decode under these names is a superset of Python's codec of the same name.
_SUPERSETS = {
    "gbk": "gb18030",
    "gb2312": "gb18030",
    "big5": "big5hkscs",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "euc_jp": "euc_jis_2004",
    "iso2022_jp": "iso2022_jp_ext",
}
_MULTI_BYTE = frozenset({*_SUPERSETS.values(), "cp950"})
# Names that the detector or old servers use and the Encoding Standard lacks.
_OTHER_LABELS = {"uhc": "euc-kr", "cp949": "euc-kr", "cp932": "shift_jis", "cp936": "gbk"}
_UNUSABLE = frozenset({"replacement", "x-user-defined", "utf-16le", "utf-16be"})
_WESTERN = "cp1252"


def decode(content: bytes, content_type: str = "") -> str:
    """Decode a page or a feed. Never fails."""
    if not _is_unusual(content):
        try:
            return content.decode()
        except UnicodeDecodeError:
            pass
    return _decode_by_evidence(content, content_type)


def as_utf8(content: bytes, content_type: str = "") -> bytes:
    """Give what `decode` gives, as UTF-8, without a copy where the page already is."""
    if not _is_unusual(content) and _is_utf8(content):
        return content
    return _decode_by_evidence(content, content_type).encode()


def claims_utf8(content: bytes, content_type: str = "") -> bool:
    """Whether the header or the top of the page says UTF-8. The bytes may yet disprove it."""
    said = "utf-8" in content_type.lower() or b"utf-8" in content[:2048].lower()
    return said and not _is_unusual(content)


def opens_as_utf8(content: bytes, content_type: str = "") -> bool:
    """Whether UTF-8 is named, and the page's first characters beyond ASCII bear that out."""
    named = (find(content, label, 0, _HEAD_BYTES) >= 0 for label in (b"utf-8", b"UTF-8"))
    if not ("utf-8" in content_type.lower() or any(named)) or _is_unusual(content):
        return False
    first = max(find_first_of(content, _NON_ASCII), 0)
    try:
        codecs.utf_8_decode(content[first : first + _OPENING_BYTES])
    except UnicodeDecodeError:
        return False
    return True


def _is_utf8(content: bytes) -> bool:
    try:
        return content.isascii() or bool(content.decode())
    except UnicodeDecodeError:
        return False


def _is_unusual(content: bytes) -> bool:
    """Tell the few things that pass for UTF-8 and need more: a BOM, UTF-16, ISO-2022-JP."""
    return content.startswith(codecs.BOM_UTF8) or b"\0" in content[:4] or _is_jis(content)


def _is_jis(content: bytes) -> bool:
    return content.isascii() and b"\x1b" in content and b"\x1b$B" in content


def _decode_by_evidence(content: bytes, content_type: str) -> str:
    for mark, codec in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            text = content[len(mark) :].decode(codec, "replace")
            if codec != "utf-8" or _damage(text) <= _TOLERATED_DAMAGE:
                return text
            content = content[len(mark) :]  # a template's mark before a legacy page
    if content[:4:2] == b"\0\0" and b"\0" not in content[1:4:2]:
        return content.decode("utf-16-be", "replace")
    if content[1:4:2] == b"\0\0" and b"\0" not in content[:4:2]:
        return content.decode("utf-16-le", "replace")
    if _is_jis(content):
        return content.decode("iso2022_jp_ext", "replace")

    labels = list(dict.fromkeys(_declared_codecs(content, content_type)))
    # Legacy text is almost never mostly valid UTF-8, so this is UTF-8 with a few bad bytes.
    text = content.decode("utf-8", "replace")
    if _damage(text) <= (0.5 if labels[:1] == ["utf-8"] else 0.2):
        return text
    if labels[:1] == [_WESTERN] and not _looks_western(content):
        labels.pop(0)  # many servers claim Latin-1 for whatever they send
    for codec in labels:
        if codec != "utf-8":
            text = _decode_as(content, codec)
            if _damage(text) <= (_TOLERATED_DAMAGE if codec in _MULTI_BYTE else 0.02):
                return text
    return _decode_as(content, _detect(content))


def _declared_codecs(content: bytes, content_type: str) -> Iterator[str]:
    labels = _HEADER_LABEL.findall(content_type)[:1]
    labels += [label.decode() for label in _PAGE_LABEL.findall(content, 0, _HEAD_BYTES) if label]
    return filter(None, map(_codec_for, labels))


def _codec_for(label: str) -> str | None:
    encoding = webencodings.lookup(_OTHER_LABELS.get(label.lower(), label))
    if encoding is None or encoding.name in _UNUSABLE:
        return None
    name: str = encoding.codec_info.name
    return _SUPERSETS.get(name, name)


def _decode_as(content: bytes, codec: str) -> str:
    text = content.decode(codec, "newscrawl-browser" if codec == "gb18030" else "replace")
    if codec == "big5hkscs" and "\ufffd" in text:  # browsers know Microsoft's additions too
        return min(text, content.decode("cp950", "replace"), key=_damage)
    return text


def _read_gbk_euro(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "€" if error.object[error.start] == 0x80 else "\ufffd", error.start + 1


codecs.register_error("newscrawl-browser", _read_gbk_euro)


def _damage(text: str) -> float:
    """The share of the non-ASCII characters that did not decode."""
    bad = text.count("\ufffd")
    return bad and bad / (len(text) - len(text.encode("ascii", "ignore")))


def _sample(content: bytes) -> bytes:
    """The text that tells encodings apart, without the markup that drowns it."""
    sample = bytearray()
    for match in _NON_ASCII_TEXT.finditer(content):
        sample += content[max(match.start() - 12, 0) : match.start()].rpartition(b">")[2]
        sample += match[0] + b" "
        if len(sample) > _SAMPLE_BYTES:
            break
    return bytes(sample)


def _looks_western(content: bytes) -> bool:
    """Accented letters stand alone or in pairs; other scripts come in long runs."""
    runs = [len(run) for run in re.findall(rb"[\x80-\x9f\xa1-\xff]+", _sample(content))]
    return sum(runs) < 16 or sum(run for run in runs if run > 3) < 0.4 * sum(runs)


def _detect(content: bytes) -> str:
    import cchardet  # rarely needed, and slow to load

    codec = _codec_for(cchardet.detect(_sample(content))["encoding"] or "")
    return codec if codec and codec != "utf-8" else _WESTERN
