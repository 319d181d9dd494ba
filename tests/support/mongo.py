"""A real mongod on loopback, for the tests that need one."""

import os
import shutil
import socket
import subprocess
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import pytest

INSTALLED = Path(__file__).parents[2] / ".mongo" / "env" / "bin" / "mongod"
START_WAIT = 90


def find_mongod() -> str:
    """The program's path. Without one, the calling test fails."""
    for candidate in (os.environ.get("NEWSCRAWL_TEST_MONGOD"), str(INSTALLED), "mongod"):
        if candidate and (path := shutil.which(candidate)):
            return path
    pytest.fail(
        "no mongod: `scripts/mongo.sh install` gets one, as `make test` does", pytrace=False
    )


class Mongod:
    """A server that keeps its folder and its port across `kill` and `start`."""

    def __init__(self, folder: Path, *flags: str) -> None:
        self.program = find_mongod()
        self.flags = flags
        self.folder = Path(folder)
        self.process: subprocess.Popen[bytes] | None = None
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port: int = probe.getsockname()[1]
        self.url = f"mongodb://127.0.0.1:{self.port}/newscrawl"

    def fresh_url(self) -> str:
        return f"{self.url}_{uuid.uuid4().hex[:12]}"

    def start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        log = self.folder / "mongod.log"
        # Where setpriv is there, the server dies with a test run that is killed.
        tied = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
        options = (
            f"--bind_ip 127.0.0.1 --port {self.port} --nounixsocket --wiredTigerCacheSizeGB 0.25 "
            "--setParameter diagnosticDataCollectionEnabled=false"
        )
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [*tied, self.program, "--dbpath", str(self.folder), *options.split(), *self.flags],
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        deadline = time.monotonic() + START_WAIT
        while b"Waiting for connections" not in log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"mongod did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.05)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def __enter__(self) -> "Mongod":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


@pytest.fixture(scope="session")
def mongod(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Mongod]:
    with Mongod(tmp_path_factory.mktemp("mongod")) as server:
        yield server
    shutil.rmtree(server.folder)


@pytest.fixture
def mongo_url(mongod: Mongod) -> Iterator[str]:
    """The address of an empty database."""
    from pymongo import MongoClient

    url = mongod.fresh_url()
    yield url
    with MongoClient(url) as client:  # each collection and index holds a file open
        client.drop_database(client.get_default_database())
