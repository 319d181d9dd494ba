import asyncio
import importlib.util
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from newscrawl.errors import NewscrawlError, UsageError
from newscrawl.settings import Settings
from newscrawl.workers.ray.cluster import SQLITE_REFUSAL, Node, open_cluster, why_unusable
from tests.support.isolation import isolated
from tests.support.mongo import find_mongod
from tests.support.processes import descendants, is_running, until

ROOT = Path(__file__).parents[2]
HEAD, BESIDE, AFAR = Node("a", "10.0.0.1", 4), Node("b", "10.0.0.1", 4), Node("c", "10.0.0.2", 4)
LOOPBACK = {"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"}

needs_ray = pytest.mark.skipif(
    not importlib.util.find_spec("ray") or sys.platform != "linux",
    reason="needs Linux and the `cluster` extra",
)


def test_sqlite_serves_only_the_node_of_the_command():
    assert why_unusable(HEAD, HEAD, "") is None
    assert why_unusable(BESIDE, HEAD, "") == SQLITE_REFUSAL


@pytest.mark.parametrize("host", ["localhost", "me:secret@127.0.0.1:27017", "[::1]:27017"])
def test_a_loopback_store_serves_only_the_nodes_of_this_machine(host):
    assert why_unusable(BESIDE, HEAD, f"mongodb://{host}/news") is None
    assert "an address that every node reaches" in why_unusable(
        AFAR, HEAD, f"mongodb://{host}/news"
    )
    assert why_unusable(AFAR, HEAD, "mongodb://localhost:secret@db.example/news") is None


async def test_without_the_extra_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(UsageError, match=r"pip install 'newscrawl\[cluster]'"):
        await open_cluster("local", Settings()).__aenter__()


def test_a_single_machine_never_imports_ray():
    modules = "newscrawl.cli.harvest, newscrawl.cli.extract, newscrawl.engine.extractor"
    check = f"import sys, {modules}; print('ray' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"


@needs_ray
async def test_a_wrong_address_is_refused_at_once():
    with pytest.raises(UsageError, match="host:port"):
        await open_cluster("head:port", Settings()).__aenter__()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(NewscrawlError, match="no Ray cluster answers"):
            await open_cluster(f"127.0.0.1:{deaf.getsockname()[1]}", Settings()).__aenter__()


def listening_addresses(pids: list[int]) -> set[str]:
    sockets = set()
    for pid in pids:
        sockets |= {link.resolve().name for link in Path(f"/proc/{pid}/fd").glob("*")}
    tables = (Path(f"/proc/{pids[0]}/net/{name}") for name in ("tcp", "tcp6"))
    rows = [row.split() for t in tables if t.exists() for row in t.read_text().splitlines()[1:]]
    return {r[1].partition(":")[0] for r in rows if r[3] == "0A" and f"socket:[{r[9]}]" in sockets}


@needs_ray
async def test_a_local_cluster_stays_on_loopback_and_dies_with_its_command(tmp_path, monkeypatch):
    script = """
import asyncio, sys
from newscrawl.workers.ray.cluster import open_cluster
from newscrawl.settings import Settings
async def main():
    async with open_cluster("local", Settings()) as runtime:
        [machine] = await runtime.machines()
        worker = await runtime.start(machine, "tests.support.child_targets:echo", "heard")
        for number in range(500):
            worker.send(number)
            await asyncio.sleep(0)
        print([(await worker.receive())[1] for _ in range(500)] == list(range(500)), flush=True)
        await asyncio.to_thread(sys.stdin.read)
asyncio.run(main())
"""
    monkeypatch.setenv("HOME", str(tmp_path))
    command = await asyncio.create_subprocess_exec(
        *(*isolated(), sys.executable, "-c", script),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=ROOT,
    )
    try:
        assert await command.stdout.readline() == b"True\n"
        family = [command.pid, *descendants(command.pid)]
        addresses = listening_addresses(family)
    finally:
        command.kill()
        await command.wait()
    assert addresses
    assert addresses <= LOOPBACK
    await until(lambda: not any(map(is_running, family)), seconds=30)
    assert list(tmp_path.iterdir()) == []


@needs_ray
@pytest.mark.timeout(480)
@pytest.mark.slow
def test_three_nodes_one_killed_one_added_and_a_killed_command():
    find_mongod()
    script = [sys.executable, "-m", "scripts.cluster", "--small"]
    done = subprocess.run(script, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "went to the new" in done.stdout
