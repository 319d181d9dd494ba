"""Labels: the user's own words for a site, such as its country or its clients."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

from newscrawl.errors import UsageError, redact
from newscrawl.settings import site_hint

Labels = Mapping[str, str]
Wanted = tuple[tuple[str, str], ...]  # keys and values to select by

_SEVERAL = re.compile(r"[;；\n]")
_SECRET = re.compile(
    r"passw|passphrase|secret(?!ar)|credential|(?:api|access|private|licen[cs]e)_?key|token|cookie"
    r"|kennwort|mot_de_passe|contraseña|wachtwoord|пароль|密码|密碼|密钥|パスワード|비밀번호"
    r"|^key$|(?:^|_)(?:pass|pwd?|pin|auth|authorization|login|username|proxy|headers|senha)(?:_|$)"
)


def label_key(text: str) -> str:
    """`Media Type` and `media-type` are both `media_type`."""
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in _folded(text))
    return "_".join("".join(kept).split())


def is_secret(key: str) -> bool:
    return _SECRET.search(key) is not None


def merged(labels: Iterable[Labels]) -> dict[str, str]:
    """A key's several values are joined by semicolons, in an order that is not the rows'."""
    values: dict[str, dict[str, str]] = {}
    for key, text in sorted(pair for some in labels for pair in some.items()):
        for value in _values(text):
            values.setdefault(key, {}).setdefault(_folded(value), value)
    return {key: "; ".join(found[v] for v in sorted(found)) for key, found in values.items()}


def check_labels(labels: Labels) -> dict[str, str]:
    for name in labels:
        if not label_key(name):
            raise UsageError(f"{name!r} has no letter or digit")
        if is_secret(label_key(name)):
            raise UsageError(f"{name!r} looks like a secret, and labels are exported")
    return merged({label_key(name): redact(text)} for name, text in labels.items())


def parse_labels(texts: Iterable[str]) -> Wanted:
    wanted: list[tuple[str, str]] = []
    for text in texts:
        key, _, values = text.partition("=")
        if not label_key(key) or not _values(values):
            raise UsageError(f"{text!r} is not a label: write KEY=VALUE, as in client=Acme")
        wanted += ((label_key(key), value) for value in _values(values))
    return tuple(wanted)


def has_labels(labels: Labels, wanted: Wanted) -> bool:
    """Several values of one key mean any of them, and several keys mean all."""
    found = {key for key, value in wanted if _has(labels, key, value)}
    return all(key in found for key, _ in wanted)


def require_labels(wanted: Wanted, sites: Collection[Labels]) -> None:
    """A misspelt label must not pass for a client without news."""
    for key, value in wanted:
        if any(_has(labels, key, value) for labels in sites):
            continue
        known = merged(sites)
        if key not in known:
            raise UsageError(f"no site has a label {key!r}{site_hint(key, known)}")
        raise UsageError(f"no site has {key}={value}{site_hint(value, _values(known[key]))}")
    if wanted and not any(has_labels(labels, wanted) for labels in sites):
        raise UsageError(f"no site has all of {', '.join(map('='.join, wanted))}")


def _has(labels: Labels, key: str, value: str) -> bool:
    return _folded(value) in map(_folded, _values(labels.get(key, "")))


def _values(text: str) -> list[str]:
    pieces = (re.sub(r"[\s\x00-\x1f\x7f-\x9f\ufeff\u200b]+", " ", p) for p in _SEVERAL.split(text))
    return [value for piece in pieces if (value := unicodedata.normalize("NFC", piece).strip())]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()
