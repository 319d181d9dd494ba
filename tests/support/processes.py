"""Looking at processes that a test has started."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path


def is_running(pid: int) -> bool:
    """False for a zombie too: a container may have no init that reaps orphans."""
    try:
        os.kill(pid, 0)
        return not Path("/proc").is_dir() or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


async def until(condition: Callable[[], object], seconds: float = 60) -> None:
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.02)
