"""Finds and runs what scripts/publishers.sh has installed."""

import os
import signal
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


def run(*command: object, **options) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}")
    return done.stdout


@contextmanager
def running(
    command: Sequence[object],
    log: Path,
    ready: Callable[[], bool],
    environment: Mapping[str, str] | None = None,
    stop: int = signal.SIGTERM,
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
        process.send_signal(stop)
        process.wait()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
