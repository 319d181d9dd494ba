"""Runs the real `newscrawl` command as a user would, in a folder of its own."""

import asyncio
import json
import os
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from newscrawl.demo.outlet import Outlet

# The defaults suit the real web, where a test would mostly wait.
FAST_SETTINGS = {
    "fetch.delay": 0,
    "fetch.retry_delay": 0.1,
    "fetch.processes": 1,
    "extract.workers": 1,
}


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout)


class Run:
    """A command in progress. It leads a session of its own, which its children share."""

    def __init__(self, process: asyncio.subprocess.Process, out: IO[bytes], err: IO[bytes]) -> None:
        self.process = process
        self._files = out, err

    @property
    def ended(self) -> bool:
        return self.process.returncode is not None

    def children(self) -> list[int]:
        """The living processes that it started, also after its own death. Linux only."""
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, parent, _, session = stat.read_text().rpartition(") ")[2].split()[:4]
                if state != "Z" and self.process.pid in (int(parent), int(session)):
                    found.append(int(stat.parent.name))
        return [pid for pid in found if pid != self.process.pid]

    def megabytes(self) -> float:
        """The sum of each process's peak resident memory."""
        kilobytes = 0
        for pid in (self.process.pid, *self.children()):
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{pid}/status").read_text()
                kilobytes += int(status.split("VmHWM:")[1].split()[0])
        return kilobytes / 1024

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            self.process.send_signal(number)

    async def wait(self, *codes: int) -> Result:
        """Wait for the end, which must have one of the exit codes, if any are given."""
        code = await self.process.wait()
        out, err = (os.pread(file.fileno(), 1 << 30, 0).decode() for file in self._files)
        assert not codes or code in codes, f"exit {code}\n{out[-2000:]}\n{err[-4000:]}"
        assert code < 0 or "Traceback" not in err, err[-4000:]
        return Result(code, out, err)


class Crawler:
    """One data folder, with its store and settings. Commands run in `folder`."""

    def __init__(
        self, folder: Path, store: str | None = None, settings: Mapping[str, object] | None = None
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.data = folder / "data"
        self.store = store
        self.settings = {**FAST_SETTINGS, **(settings or {})}
        self.environment: dict[str, str] = {}

    def follow(self, outlets: Iterable[Outlet]) -> None:
        """Write a site file for each outlet, with nothing but its front page."""
        for outlet in outlets:
            self.site(outlet.name, outlet.url)

    def site(self, name: str, *start: str, more: str = "") -> None:
        (self.folder / "sites").mkdir(exist_ok=True)
        (self.folder / "sites" / f"{name}.toml").write_text(f"start = {json.dumps(start)}\n{more}")

    @asynccontextmanager
    async def start(self, *arguments: str) -> AsyncIterator[Run]:
        """Start a command. Whatever is left of it is killed when the block ends."""
        options = ["--store", self.store] if self.store else []
        for key, value in self.settings.items():
            options += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
        environment = {k: v for k, v in os.environ.items() if not k.startswith("NEWSCRAWL_")}
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "newscrawl", *arguments, *options),
                cwd=self.folder,
                env=environment | self.environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            run = Run(process, out, err)
            try:
                yield run
            finally:
                if not run.ended or run.children():
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                await process.wait()

    async def run(self, *arguments: str, codes: Iterable[int] = (0,)) -> Result:
        async with self.start(*arguments) as run:
            return await run.wait(*codes)

    async def harvest(self, *arguments: str, codes: Iterable[int] = (0,)) -> Result:
        return await self.run("harvest", *arguments, codes=codes)

    async def articles(self, *arguments: str) -> list[dict[str, Any]]:
        lines = (await self.run("export", *arguments)).stdout.split("\n")
        return [json.loads(line) for line in lines if line]

    async def why(self, url: str) -> Any:
        return (await self.run("why", url, "--json")).json()

    async def status(self) -> Any:
        return (await self.run("status", "--json")).json()

    async def verdicts(self) -> dict[str, str]:
        return {site["name"]: site["verdict"] for site in (await self.status())["sites"]}
