"""Log lines on stderr, as text or JSON, with passwords hidden."""

import json
import logging
import sys
from typing import TYPE_CHECKING

from newscrawl.errors import redact
from newscrawl.text import printable
from newscrawl.times import iso

if TYPE_CHECKING:
    from newscrawl.settings import LogSettings


class StderrHandler(logging.Handler):
    """Looks up stderr for each line, since the live display replaces it while it runs."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        message = redact(self.format(record))
        level = record.levelname.lower()
        if self.as_json:
            line = json.dumps({"time": iso(record.created), "level": level, "message": message})
        else:
            label = f"{level}: " if record.levelno >= logging.WARNING else ""
            line = label + "\n  ".join(map(printable, message.split("\n")))
        try:
            print(line, file=sys.stderr, flush=True)
        except OSError:
            return  # a closed or full log must not stop a harvest


def configure_logs(settings: "LogSettings | None" = None) -> None:
    as_json = settings is not None and settings.format == "json"
    logging.basicConfig(handlers=[StderrHandler(as_json)], format="%(message)s", force=True)
    logging.getLogger("newscrawl").setLevel(settings.level.upper() if settings else "INFO")
