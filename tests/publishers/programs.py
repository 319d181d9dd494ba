"""Finds and runs what scripts/publishers.sh has installed."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
HOME = Path(os.environ.get("NEWSCRAWL_TEST_PUBLISHERS", ROOT / ".publishers"))
START_WAIT = 90


class NotInstalled(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is not installed: run scripts/publishers.sh")


def installed(name: str) -> Path:
    if not (HOME / name).is_dir():
        raise NotInstalled(name)
    return (HOME / name).resolve()


def run(*command: object, stdin: str = "", **options) -> str:
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), text=True, **pipes, **options) as process:
        out, err = process.communicate(stdin)
    tidy_after(process)
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{out[-2000:]}\n{err[-2000:]}")
    return out


def tidy_after(process: subprocess.Popen) -> None:
    """In PHP, libfaketime leaves its shared memory behind."""
    for name in ("faketime_shm", "sem.faketime_sem"):
        Path(f"/dev/shm/{name}_{process.pid}").unlink(missing_ok=True)


@contextmanager
def running(
    command: Sequence[object],
    log: Path,
    ready: Callable[[], bool],
    environment: Mapping[str, str] | None = None,
) -> Iterator[None]:
    """A server that lives as long as the block, and dies with a test run that is killed."""
    tied = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
    with log.open("ab") as output:
        process = subprocess.Popen(tied, stdout=output, stderr=output, env=environment)
    try:
        deadline = time.monotonic() + START_WAIT
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.05)
        yield
    finally:
        process.terminate()
        process.wait()
        tidy_after(process)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
