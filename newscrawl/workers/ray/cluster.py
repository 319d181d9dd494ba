"""Joins a Ray cluster or starts a private one, and tells which nodes can reach the store."""

import importlib.util
import ipaddress
import logging
import os
import re
import secrets
import signal
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.settings import Settings, available_cores
from newscrawl.workers.runtime import Runtime

LOCAL_OBJECT_STORE = 100 << 20  # only batches of addresses and articles pass through it
SQLITE_REFUSAL = (
    "SQLite is a file on one machine, which other nodes cannot write; "
    "give --store mongodb://host/database (`newscrawl copy` moves what you have there)"
)


def silent_environment(home: Path) -> dict[str, str]:
    """The variables that keep Ray on loopback and silent, with `home` as its own HOME."""
    # Without this file Ray asks the clouds' metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE") or str(Path.home() / ".local"),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        # Ray reports even that reporting is off, unless it has no address to send that to.
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
        # Loopback is open to the machine's other users.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_worker_niceness": "0",  # by default its workers starve on a busy machine
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
    }


@asynccontextmanager
async def open_cluster(address: str, settings: Settings) -> AsyncIterator[Runtime]:
    """The runtime of the cluster at `host:port` or `auto`, or of a new one for `local`."""
    if importlib.util.find_spec("ray") is None:
        raise UsageError("--cluster needs an extra: pip install 'newscrawl[cluster]'")
    with _private_cluster() if address == "local" else _joined(address) as usual_variables:
        from newscrawl.workers.ray.runtime import RayRuntime

        runtime = RayRuntime(settings, usual_variables)
        try:
            await runtime.open()
            yield runtime
        finally:
            await runtime.close()


@contextmanager
def _private_cluster() -> Iterator[dict[str, str | None]]:
    """Gives the usual values of the variables that are set for Ray, for the workers to restore."""
    with ExitStack() as stack:
        # Ray's socket paths must stay short, which TMPDIR does not promise.
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True)
        )
        variables = silent_environment(Path(folder))
        options = {
            "num_cpus": available_cores(),
            "num_gpus": 0,
            "include_dashboard": False,
            "object_store_memory": LOCAL_OBJECT_STORE,
            "_temp_dir": folder,
        }
        with _environment(variables):
            stack.enter_context(_connection("local", options))
        stack.enter_context(_cleaned_up_after_kill(folder))
        yield {name: os.environ.get(name) for name in variables}


@contextmanager
def _cleaned_up_after_kill(folder: str) -> Iterator[None]:
    """After a `kill -9` of ours, Ray's helpers would stay for a minute, and its files for good."""
    import psutil  # type: ignore[import-untyped]  # Ray brings it

    pids = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if any(part.startswith("ray::") or folder in part for part in process.cmdline()):
                pids.append(str(process.pid))
    script = 'read line; kill -s KILL "$@"; sleep 1; rm -rf "$0"'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, folder, *pids],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as cleaner:
        try:
            yield
        finally:
            cleaner.kill()


@contextmanager
def _joined(address: str) -> Iterator[dict[str, str | None]]:
    with ExitStack() as stack:
        with _environment(_variables_to_join(address)):
            stack.enter_context(_connection(address, {}))
        yield {}


def _variables_to_join(address: str) -> dict[str, str]:
    variables = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == "auto":
        return variables
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or parts.scheme:
        raise UsageError(
            f"--cluster takes the head's host:port as `ray start` prints it, auto or local, "
            f"not {address!r}; run the command on one of the cluster's nodes"
        )
    try:
        # Ray would go on trying for minutes.
        socket.create_connection((host, port), timeout=10).close()
    except (OSError, UnicodeError) as error:
        raise NewscrawlError(f"no Ray cluster answers at {address}: {error}") from None
    if _is_loopback(host):  # else Ray swaps it for the machine's outward address
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    return variables


@contextmanager
def _connection(address: str, options: Mapping[str, Any]) -> Iterator[None]:
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
        except Exception as error:
            raise NewscrawlError(f"cannot use the Ray cluster {address}: {error}") from None
        finally:
            # Ray's handler exits on the spot, where ours ends the harvest cleanly.
            if signal.getsignal(signal.SIGTERM) is not on_terminate:
                signal.signal(signal.SIGTERM, on_terminate)
        yield
    finally:
        ray.shutdown()


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


class Node(NamedTuple):
    id: str
    address: str
    cores: int

    @property
    def name(self) -> str:
        return f"{self.address}/{self.id[:8]}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def why_unusable(node: Node, own: Node, store_url: str) -> str | None:
    """Why the node cannot reach the store of a command that runs on `own`, if it cannot."""
    if not store_url:
        return None if node.id == own.id else SQLITE_REFUSAL
    first_host = re.match(r"[\w+]+://(?:[^/]*@)?(\[[^]]*]|[^:,/?]*)", store_url)
    elsewhere = node.address != own.address and not _is_loopback(node.address)
    if elsewhere and first_host and _is_loopback(first_host[1]):
        return (
            f"the store's host {first_host[1]} means another machine there; "
            "name MongoDB by an address that every node reaches"
        )
    return None
