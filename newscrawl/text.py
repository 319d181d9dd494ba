"""Text at the edges: files as people save them, and strings bound for a terminal."""

import codecs
import re
from pathlib import Path

from newscrawl.errors import UsageError

# Control characters, and those that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def printable(text: str) -> str:
    """One line that cannot steer a terminal or forge a log entry."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def read_text(path: Path) -> str:
    """Read a user's file in whatever encoding and line endings it was saved with."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    text = content.decode(_encoding_of(content), "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding_of(content: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return encoding
    if content.count(0) > len(content) // 8:
        return "utf-16-le" if content[1::2].count(0) > content[::2].count(0) else "utf-16-be"
    if _decodes(content, "utf-8"):
        return "utf-8"
    # These files are mostly addresses, which leaves a detector a few names to go by.
    import cchardet

    guess = cchardet.detect(content)
    sure = [guess["encoding"]] if (guess["confidence"] or 0) > 0.8 else []
    paired = re.search(rb"(?<![\x80-\xff])[\x80-\xff](?![\x80-\xff])", content) is None
    candidates = [*sure, *(["gb18030"] if paired else []), guess["encoding"]]
    return next((name for name in candidates if name and _decodes(content, name)), "cp1252")


def _decodes(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except (UnicodeDecodeError, LookupError):
        return False
    return True
