"""Real servers on loopback for `export --to`, and a reader of what each target holds."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

INSTALLED = Path(__file__).parents[2] / ".servers"
PASSWORD = "s3cret-word"
START_WAIT = 600


def program(name, install):
    """The program's path. Without one, the calling test fails."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), reverse=True)
    for candidate in (*INSTALLED.glob(f"*/bin/{name}"), *debian, name):
        if path := shutil.which(candidate):
            return Path(path)
    pytest.fail(f"no {name}: `scripts/targets.sh {install}` gets it", pytrace=False)


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def new_name():
    return f"news{uuid.uuid4().hex[:8]}"


class Server:
    """It keeps its folder and its port across an outage."""

    stop_signal = signal.SIGKILL

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="newscrawl-"))
        # Neither PostgreSQL nor OpenSearch runs as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        self.environment = {}  # for its clients too
        self.process = None

    def spawn(self, *command):
        if self.user:
            for path in (self.folder, *self.folder.rglob("*")):
                shutil.chown(path, self.user)
        # Where setpriv is there, the server dies with a test run that is killed.
        tied = ["setpriv", "--pdeathsig", self.stop_signal.name] if shutil.which("setpriv") else []
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                [*tied, *map(str, command)],
                cwd=self.folder,
                user=self.user,
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
            )

    def start(self):
        self.process = self.spawn(*self.command)
        deadline = time.monotonic() + START_WAIT
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return self.ping()
            except Exception:
                time.sleep(0.1)
        self.stop()
        raise RuntimeError(f"no start:\n{(self.folder / 'log').read_text()[-3000:]}")

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    @contextmanager
    def outage(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # as a crash, but its children end too
    fsync = "off"

    def __init__(self):
        super().__init__()
        initdb = program("initdb", "postgresql").resolve()
        [port] = free_ports(1)
        self.base = f"postgresql://news:{PASSWORD}@127.0.0.1:{port}"
        (self.folder / "password").write_text(PASSWORD)
        options = "-D db -U news --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        assert self.spawn(initdb, *options.split()).wait() == 0, (self.folder / "log").read_text()
        options = f"-D db -h 127.0.0.1 -p {port} --unix_socket_directories= --fsync={self.fsync}"
        self.command = initdb.with_name("postgres"), *options.split()

    def sql(self, url, statement):
        import psycopg

        with psycopg.connect(url, autocommit=True, row_factory=psycopg.rows.dict_row) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def ping(self):
        self.sql(f"{self.base}/postgres", "SELECT 1")

    def new_target(self):
        self.sql(f"{self.base}/postgres", f"CREATE DATABASE {(name := new_name())}")
        return f"{self.base}/{name}"

    def rows(self, url):
        return self.sql(url, "SELECT * FROM articles")

    def empty(self, url):
        self.sql(url, "DELETE FROM articles")

    def drop(self, url):
        self.sql(url, "DROP TABLE articles")


class OpenSearch(Server):
    def __init__(self):
        import opensearchpy

        super().__init__()
        launcher = program("opensearch", "others")
        home = self.folder / "home"  # it writes beside its programs
        shutil.copytree(launcher.resolve().parents[1], home)
        (home / "plugins").mkdir(exist_ok=True)
        self.environment = {"OPENSEARCH_JAVA_HOME": str(launcher.parents[1].resolve() / "lib/jvm")}
        self.port, transport = free_ports(2)
        settings = (
            f"network.host=127.0.0.1 http.port={self.port} transport.port={transport}"
            " discovery.type=single-node cluster.routing.allocation.disk.threshold_enabled=false"
        )
        self.command = home / "bin/opensearch", *(f"-E{one}" for one in settings.split())
        self.client = opensearchpy.OpenSearch(f"http://127.0.0.1:{self.port}", timeout=60)

    def ping(self):
        self.client.cluster.health(wait_for_status="yellow")

    def new_target(self):
        return f"opensearch+http://news:{PASSWORD}@127.0.0.1:{self.port}/{new_name()}"

    def search(self, url, query):
        self.client.indices.refresh(index=(index := url.rpartition("/")[2]))
        found = self.client.search(index=index, body={"query": query, "size": 10_000})
        return [hit["_source"] for hit in found["hits"]["hits"]]

    def rows(self, url):
        return self.search(url, {"match_all": {}})

    def empty(self, url):
        self.rows(url)
        everything = {"query": {"match_all": {}}}
        self.client.delete_by_query(index=url.rpartition("/")[2], body=everything)

    def drop(self, url):
        self.client.indices.delete(index=url.rpartition("/")[2])


class DeltaTables:
    def table(self, url):
        from deltalake import DeltaTable

        return DeltaTable(url.removeprefix("delta:"), storage_options=self.environment or None)

    def rows(self, url):
        import pyarrow
        from deltalake import QueryBuilder

        found = QueryBuilder().register("t", self.table(url)).execute("SELECT * FROM t")
        return pyarrow.table(found.read_all()).to_pylist(maps_as_pydicts="strict")

    def empty(self, url):
        self.table(url).delete()


class DeltaOnDisk(DeltaTables):
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="newscrawl-"))
        self.environment = {}

    def new_target(self):
        return f"delta:{self.folder / new_name()}"

    def drop(self, url):
        shutil.rmtree(url.removeprefix("delta:"))

    @contextmanager
    def outage(self):
        away = self.folder.rename(self.folder.with_suffix(".away"))
        self.folder.touch()
        try:
            yield
        finally:
            self.folder.unlink()
            away.rename(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.folder)


class DeltaOnS3(DeltaTables, Server):
    def __init__(self):
        super().__init__()
        self.user = None
        parts = "master", "volume", "filer", "s3"
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.bucket = f"http://127.0.0.1:{ports['filer.port']}/buckets/news"
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "news",
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        options = (
            "server -dir=. -ip=127.0.0.1 -s3 -s3.port.iceberg=0 -master.telemetry=false"
            " -master.volumeSizeLimitMB=1000 -volume.max=100"
        )
        flags = (f"-{name}={port}" for name, port in ports.items())
        self.command = program("weed", "others"), *options.split(), *flags

    def _ask(self, method, url, body=None):
        urllib.request.urlopen(urllib.request.Request(url, body, method=method), timeout=30).close()

    def ping(self):
        self._ask("PUT", f"{self.bucket}/ping", b"x" * 4096)
        self._ask("GET", f"{self.environment['AWS_ENDPOINT_URL']}/status")

    def new_target(self):
        return f"delta:s3://news/{new_name()}"

    def drop(self, url):
        self._ask("DELETE", f"{self.bucket}/{url.rpartition('/')[2]}?recursive=true")


SERVERS = {"postgresql": Postgres, "delta": DeltaOnDisk, "opensearch": OpenSearch, "s3": DeltaOnS3}
