"""Runs a command and measures its whole process tree."""

import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_TARGET = re.compile(r"newscrawl\.(?:\w+\.)*(\w+):\w+")


class Usage(NamedTuple):
    cpu: float  # seconds, user and system, start-up included
    wall: float
    megabytes: float  # the peak of the processes' summed resident memory
    output: str
    cpu_by_kind: dict[str, float]  # as last sampled, so a little less than `cpu`


def kind_of(command: str) -> str:
    """A worker is named after the module that it runs."""
    return found[1] if (found := _TARGET.search(command)) else "main"


def measure(command: Sequence[str], folder: Path, checkout: Path) -> Usage:
    """`checkout` holds the newscrawl that the command imports."""
    environment = os.environ | {"PYTHONPATH": str(checkout), "NO_PROXY": "*", "no_proxy": "*"}
    cpu: dict[int, float] = {}
    kinds: dict[int, str] = {}
    memory = 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        started = time.monotonic()
        root = psutil.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=log,
        )
        try:
            while not (ended := os.wait4(root.pid, os.WNOHANG))[0]:
                with suppress(psutil.Error):
                    tree = [root, *root.children(recursive=True)]
                    memory = max(memory, sum(process.memory_info().rss for process in tree))
                    cpu |= {process.pid: sum(process.cpu_times()[:2]) for process in tree}
                    kinds |= {p.pid: kind_of(line) for p in tree if (line := " ".join(p.cmdline()))}
                time.sleep(0.1)
        except KeyboardInterrupt:
            root.kill()
            raise
        wall = time.monotonic() - started
        _, status, usage = ended
        output.seek(0)
        log.seek(0)
        # Exit code 3 is a harvest that ended well, and has something to say about its sites.
        if os.waitstatus_to_exitcode(status) not in (0, 3):
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read()[-3000:]}")
        # The kernel's count is exact, but lacks any child that was not waited for.
        seconds = max(usage.ru_utime + usage.ru_stime, sum(cpu.values()))
        by_kind: Counter[str] = Counter()
        for pid, kind in kinds.items():
            by_kind[kind] += cpu[pid]
        return Usage(seconds, wall, memory / 1e6, output.read(), by_kind)
