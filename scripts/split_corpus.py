"""Split a labelled corpus by site, so that accuracy is measured on sites that no model has seen.

    python scripts/split_corpus.py CORPUS OUT   # makes the corpora OUT/train and OUT/test

Three sites in ten go to the test part. Both parts link to the pages and scripts of CORPUS.
"""

import argparse
import json
from pathlib import Path

from corpus import site_number

TEST_SHARE = 3  # of 10


def part_of(line: bytes) -> str:
    # The number's remainder by five is the fold in cross-validation.
    return "test" if site_number(json.loads(line)) // 5 % 10 < TEST_SHARE else "train"


def write_part(corpus: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    for script in corpus.glob("*.py"):
        (folder / script.name).symlink_to(script)
    for labels in corpus.glob("*/labels.jsonl"):
        target = folder / labels.parent.name
        target.mkdir()
        (target / "pages").symlink_to(labels.with_name("pages"))
        lines = [line for line in labels.read_bytes().splitlines() if part_of(line) == folder.name]
        (target / labels.name).write_bytes(b"\n".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description="Split a labelled corpus by site.")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    if not any(arguments.corpus.glob("*/labels.jsonl")):
        parser.error(f"no {arguments.corpus}/*/labels.jsonl")
    if arguments.out.exists():
        parser.error(f"{arguments.out} already exists")
    for part in ("train", "test"):
        write_part(arguments.corpus.resolve(), arguments.out / part)


if __name__ == "__main__":
    main()
