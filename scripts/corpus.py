"""Reads a labelled corpus: per set, a labels.jsonl and the gzipped pages that it names."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from newscrawl.text import decode
from newscrawl.urls.clean import domain_of

Label = dict[str, Any]


def labelled_pages(corpus: Path, *fields: str) -> Iterator[tuple[Label, str]]:
    """The pages that have a label for any of these fields."""
    for path in sorted(corpus.glob("*/labels.jsonl")):
        for label in map(json.loads, path.read_bytes().splitlines()):
            if any(map(label.get, fields)):
                yield label, _as_served(gzip.decompress((path.parent / label["file"]).read_bytes()))


def site_number(label: Label) -> int:
    """A number that a site's pages share, across sets, subdomains and country domains."""
    name = domain_of(label["url"].split("/")[2].lower()).partition(".")[0]
    return zlib.crc32(name.encode())


def _as_served(content: bytes) -> str:
    """The files have lost their headers, and some were saved as UTF-8 under an older <meta>."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return decode(content)
