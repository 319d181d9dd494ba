"""Web servers for built sites and for the old address of a site that has moved."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from tests.publishers.clock import Clock


class Files(SimpleHTTPRequestHandler):
    def __init__(self, *arguments, log: Path, clock: Clock, **options) -> None:
        self.log, self.clock = log, clock
        super().__init__(*arguments, **options)

    def date_time_string(self, timestamp=None):
        return super().date_time_string(timestamp or self.clock.now().timestamp())

    def list_directory(self, path):
        self.send_error(HTTPStatus.NOT_FOUND)

    def log_request(self, code="-", size="-"):
        with self.log.open("a") as log:
            log.write(f"{code:d} http://127.0.0.1:{self.server.server_port}{self.path}\n")

    def log_message(self, *_):
        pass


class Redirects(Files):
    def __init__(self, *arguments, origin: str, **options) -> None:
        self.origin = origin
        super().__init__(*arguments, **options)

    def send_head(self):
        self.send_response(HTTPStatus.MOVED_PERMANENTLY)
        self.send_header("Location", self.origin + self.path)
        self.send_header("Content-Length", "0")
        self.end_headers()


@contextmanager
def serving(port: int, handler: type[Files], **options) -> Iterator[None]:
    with ThreadingHTTPServer(("127.0.0.1", port), partial(handler, **options)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
