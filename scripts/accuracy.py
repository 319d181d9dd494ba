"""Print the extractor's accuracy and speed beside its peers'.

    python scripts/accuracy.py CORPUS [--peers PYTHON] [--cross-validate]

CORPUS is a folder of labelled sets with its own run_peer.py and score.py. PYTHON is an
interpreter that has the peers installed; one that it lacks is skipped. Pages that were saved as
UTF-8 are passed on as text, since their server's header is lost and their <meta> may be older.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PEERS = ("trafilatura", "rs-trafilatura", "newspaper4k", "gne")
BODY_METRICS = ("body_precision", "body_recall", "body_f1", "body_ok", "snippet_f1")
FIELD_METRICS = ("title", "date", "time", "author_f1", "source")

Scores = dict[str, Any]


def run(*command: object) -> str:
    arguments = list(map(str, command))
    return subprocess.run(arguments, capture_output=True, text=True, check=True).stdout


def score(corpus: Path, predictions: Path) -> Scores:
    return json.loads(run(sys.executable, corpus / "score.py", corpus, predictions, "--json"))


def measure(corpus: Path, python: str, name: str, predictions: Path) -> Scores:
    output = run(python, corpus / "run_peer.py", name, corpus, predictions)
    speed = json.loads(output.splitlines()[-1])["pages_per_cpu_s"]
    return score(corpus, predictions) | {"speed": speed}


def cross_validated(corpus: Path, predictions: Path) -> Scores:
    trainer = Path(__file__).with_name("train_body.py")
    run(sys.executable, trainer, corpus, "--cross-validate", predictions)
    scores = score(corpus, predictions)
    return scores | {"overall": {key: scores["overall"].get(key) for key in BODY_METRICS}}


def print_table(header: list[str], rows: list[list[object]]) -> None:
    def cell(value: object) -> str:
        return f"{value:.3f}" if isinstance(value, float) else str(value or "-")

    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(cell, row)), "|")
    print()


def report(results: dict[str, Scores]) -> None:
    metrics = (*BODY_METRICS, *FIELD_METRICS)
    print_table(
        ["extractor", *metrics, "pages per CPU-second"],
        [
            [name, *map(scores["overall"].get, metrics), str(scores.get("speed", ""))]
            for name, scores in results.items()
        ],
    )
    sets = [name for name, scores in results["newscrawl"]["sets"].items() if "body_f1" in scores]
    print_table(
        ["body F1", *sets],
        [
            [name, *(scores["sets"][key]["body_f1"] for key in sets)]
            for name, scores in results.items()
        ],
    )
    if "trafilatura" in results:
        ratio = results["newscrawl"]["speed"] / results["trafilatura"]["speed"]
        print(f"newscrawl is {ratio:.1f} times as fast as trafilatura")


def main() -> None:
    parser = argparse.ArgumentParser(description="Score newscrawl and its peers on a corpus.")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--only", nargs="*", default=PEERS, metavar="PEER", help="run these peers")
    parser.add_argument(
        "--cross-validate", action="store_true", help="also score the body on unseen sites"
    )
    arguments = parser.parse_args()
    corpus = arguments.corpus
    if not all((corpus / script).is_file() for script in ("run_peer.py", "score.py")):
        parser.error(f"{corpus} has no run_peer.py and score.py")

    with tempfile.TemporaryDirectory() as folder:
        predictions = Path(folder, "predictions.jsonl")
        results = {"newscrawl": measure(corpus, sys.executable, "newscrawl", predictions)}
        for peer in arguments.only:
            try:
                results[peer] = measure(corpus, arguments.peers, peer, predictions)
            except subprocess.CalledProcessError as error:
                print(f"Skipped {peer}: {error.stderr.splitlines()[-1]}", file=sys.stderr)
        if arguments.cross_validate:
            results["newscrawl, cross-validated"] = cross_validated(corpus, predictions)
    report(results)


if __name__ == "__main__":
    main()
