"""Extraction alone: python extractors.py PAGE... The two extractors take turns in one process."""

import gzip
import json
import sys
import time
from functools import partial
from pathlib import Path

import msgspec
import trafilatura

import newscrawl

PAGES_PER_TURN = 10
WARM_UP = 30  # pages, on which each loads its models
EXTRACTORS = {  # from a page's bytes to all of its fields as JSON
    "newscrawl": lambda page: msgspec.json.encode(newscrawl.extract(page)),
    "trafilatura": partial(trafilatura.extract, output_format="json", with_metadata=True),
}


def read(file: Path) -> bytes:
    return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()


def take_turns(files: list[Path]) -> dict[str, float]:
    cpu = dict.fromkeys(EXTRACTORS, 0.0)
    for first in range(0, len(files), PAGES_PER_TURN):
        pages = [read(file) for file in files[first : first + PAGES_PER_TURN]]
        for name, extract in EXTRACTORS.items():
            started = time.process_time()
            for page in pages:
                extract(page)
            cpu[name] += time.process_time() - started
    return cpu


def main() -> None:
    files = [Path(name) for name in sys.argv[1:]]
    take_turns(files[:: max(len(files) // WARM_UP, 1)])
    print(json.dumps(take_turns(files)))


if __name__ == "__main__":
    main()
