"""Days that pass at once, for the crawler and the publishing systems alike, through libfaketime."""

import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.publishers.programs import NotInstalled


class Clock:
    """Starts some days ago, so that a scenario can end today."""

    def __init__(self, folder: Path, days_ago: int) -> None:
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if not library:
            raise NotInstalled("libfaketime")
        self._file = folder / "clock"
        self._set(days_ago)
        self.environment = os.environ | {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_CACHE_DURATION": "1",
            "NO_FAKE_STAT": "1",
        }

    def now(self) -> datetime:
        return datetime.now(UTC).replace(microsecond=0) - timedelta(days=self._days_ago)

    def advance(self, days: int) -> None:
        self._set(self._days_ago - days)
        time.sleep(2)  # until running programs read the file again

    def _set(self, days_ago: int) -> None:
        self._days_ago = days_ago
        self._file.write_text(f"{-days_ago:+d}d\n")
