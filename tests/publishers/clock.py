"""Days that pass at once, for the publishing systems and the crawler alike."""

import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.publishers.programs import NotInstalled


class Clock:
    """Starts some days ago, so that a scenario can end today."""

    def __init__(self, folder: Path, days_ago: int) -> None:
        library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)
        if not library:
            raise NotInstalled("libfaketime")
        self._file = folder / "clock"
        self._set(days_ago)
        self.prefix = [  # of a command that is to run by this clock
            "env",
            f"LD_PRELOAD={library}",
            f"FAKETIME_TIMESTAMP_FILE={self._file}",
            "FAKETIME_CACHE_DURATION=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
            "NO_FAKE_STAT=1",
        ]

    def for_python(self, path: Path) -> dict[str, str]:
        """The crawler's environment. Under libfaketime, Python's timed waits hang or fail."""
        folders = [str(path), str(Path(__file__).with_name("shifted"))]
        return {"PYTHONPATH": os.pathsep.join(folders), "DAYS_AGO": str(self._days_ago)}

    def now(self) -> datetime:
        return datetime.now(UTC).replace(microsecond=0) - timedelta(days=self._days_ago)

    def advance(self, days: int) -> None:
        self._set(self._days_ago - days)
        time.sleep(2)  # until running programs read the file again

    def _set(self, days_ago: int) -> None:
        self._days_ago = days_ago
        self._file.write_text(f"{-days_ago:+d}d\n")
