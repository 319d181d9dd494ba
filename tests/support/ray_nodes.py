"""Real Ray nodes of one CPU each, on loopback and silent."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Self

from newscrawl.workers.ray.cluster import silent_environment
from tests.support.processes import descendants

# `ray start` refuses to join a cluster that is kept on loopback, so Ray's test helper does it.
_KEEPER = """
import json, sys
from ray.cluster_utils import Cluster

cluster, nodes = Cluster(), []
for line in sys.stdin:
    options = {"num_cpus": int(line), "object_store_memory": 80 << 20, "include_dashboard": False}
    try:
        nodes.append(cluster.add_node(**options))
    except Exception:  # on a very busy machine a node may miss Ray's deadline for starting
        nodes.append(cluster.add_node(**options))
    raylet = nodes[-1].all_processes["raylet"][0].process.pid
    print("node", json.dumps([cluster.address, nodes[-1].node_id, raylet]), flush=True)
"""


class RayNodes:
    """A process of its own holds the cluster, so that the caller never imports Ray."""

    def __init__(self) -> None:
        self.address = ""
        self.raylets: dict[str, int] = {}  # pids by node id, the head first
        self._folder = tempfile.TemporaryDirectory(None, "ray-", "/tmp", ignore_cleanup_errors=True)
        # What a command needs in order to join.
        self.environment = silent_environment(Path(self._folder.name))
        self.environment["RAY_TMPDIR"] = self._folder.name
        self._log = Path(self._folder.name, "keeper.log")
        with self._log.open("w") as log:
            self._keeper = subprocess.Popen(
                [sys.executable, "-c", _KEEPER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | self.environment,
                cwd=Path(__file__).parents[2],
                start_new_session=True,
            )

    def add(self, cores: int = 1) -> str:
        print(cores, file=self._keeper.stdin, flush=True)
        for line in self._keeper.stdout:
            if line.startswith("node "):
                self.address, node, raylet = json.loads(line.removeprefix("node "))
                self.raylets[node] = raylet
                return node
        raise RuntimeError(f"the node did not start:\n{self._log.read_text()[-3000:]}")

    def kill(self, node: str) -> None:
        """As if its machine lost power: the node and all that it started end at once."""
        _kill_tree(self.raylets.pop(node))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _kill_tree(self._keeper.pid)
        self._keeper.communicate()
        self._folder.cleanup()


def _kill_tree(pid: int) -> None:
    for member in [pid, *descendants(pid)]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)
