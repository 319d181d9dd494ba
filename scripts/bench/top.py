"""Samples a command with py-spy, and lists where each kind of process spends its time."""

import re
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from scripts.bench.meter import kind_of

PY_SPY = Path(sysconfig.get_path("scripts"), "py-spy")
_PROCESS = re.compile(r'process \d+:"(.*?)"(?:;|$)')
_FUNCTION = re.compile(r"(\S+) \((.*?)(?::\d+)?\)")


def recorder(samples: Path) -> tuple[str, ...]:
    options = ("--subprocesses", "--nonblocking", "--format", "raw", "--rate", "50")
    return (str(PY_SPY), "record", *options, "--output", str(samples), "--")


def tables(samples: Path) -> Iterator[str]:
    """A function's share includes the compiled code that it calls, but no other function."""
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for line in samples.read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        *_, command, frames = _PROCESS.split(stack)
        kinds[kind_of(command)][_innermost(frames)] += int(count)
    total = sum(functions.total() for functions in kinds.values())
    for kind, functions in kinds.items():
        yield f"  {kind}: {functions.total() / total:.0%} of all samples"
        for function, count in functions.most_common(10):
            yield f"    {count / functions.total():6.1%}  {function}"


def _innermost(frames: str) -> str:
    if "_find_and_load" in frames:
        return "imports"
    found = _FUNCTION.fullmatch(frames.rpartition(";")[2])
    return f"{found[1]} ({found[2]})" if found else "outside Python"
