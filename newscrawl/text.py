"""Bytes and files as text, strings that are safe to print, and lengths in any script."""

import codecs
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from w3lib.encoding import html_encoding, html_to_unicode

from newscrawl.errors import UsageError

ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
# Control characters, and those that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(content: bytes, content_type: str = "") -> str:
    """Read bytes as a browser does: by their byte order mark, header, label or looks."""
    return html_to_unicode(content_type, content)[1]


def as_utf8(content: bytes, content_type: str = "") -> bytes:
    """The same text in UTF-8. Bytes that already are stay as they are, even damaged ones."""
    if html_encoding(content_type, content) == "utf-8":
        return content.removeprefix(codecs.BOM_UTF8)
    return decode(content, content_type).encode()


def printable(text: str) -> str:
    """One line that cannot steer a terminal or forge a log entry."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def itemised(counts: Mapping[str, int]) -> str:
    """`7 not news, 2 failed`: the largest first, and none that is zero."""
    ranked = Counter(counts).most_common()
    return ", ".join(f"{count:,} {label}" for label, count in ranked if count)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    """Read a user's file in whatever encoding and line endings it was saved with."""
    text = decode(read_bytes(path))
    if "\0" in text.rstrip("\0"):
        raise UsageError(f"cannot read {path}: it has NUL characters; save it as UTF-8 text")
    return text.strip("\ufeff\0").replace("\r\n", "\n").replace("\r", "\n")


def word_lists(module_file: str) -> dict[str, Any]:
    """The TOML file that lies beside a module of ours, under the same name."""
    return tomllib.loads(Path(module_file).with_suffix(".toml").read_text(encoding="utf-8"))


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def width(text: str) -> int:
    """A length that is fair to every script: a Han, kana or Hangul character counts as three."""
    if text.isascii():
        return len(text)
    size = len(text.encode(errors="replace"))
    return size if size > 2 * len(text) else len(text)


def text_size(text: str) -> int:
    """Length in Latin letters, of which a Chinese, Japanese or Korean character is worth two."""
    if text.isascii():
        return len(text)
    return max(len(text), len(text.encode(errors="replace")) * 2 // 3)
