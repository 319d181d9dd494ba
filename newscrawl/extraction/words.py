"""A text as the words by which it is compared with another, in any script."""

import re

PHRASE_WORDS = 4

# In scripts that are written without spaces, each character counts as a word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
_WIDE_PUNCTUATION = re.compile(
    "[\xa0-\xbf\u060c\u061b\u061f\u0964\u2000-\u206f\u3000-\u303f\ufe30-\ufe6f"
    "\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65]"
)
_WITHOUT_PUNCTUATION = bytes(
    byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)
)


def words_of(text: str) -> list[bytes]:
    if not text.isascii():
        text = _WIDE_PUNCTUATION.sub(" ", text).lower()
    if not text.isascii():
        text = _UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", text)
    return text.encode(errors="replace").lower().translate(_WITHOUT_PUNCTUATION).split()
