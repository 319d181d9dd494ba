"""Runs work that can be called off."""

import asyncio
from collections.abc import Collection, Coroutine
from typing import Any


async def until_aborted(
    job: Coroutine[Any, Any, None],
    abort: asyncio.Event,
    offspring: "Collection[asyncio.Task[None]]" = (),
) -> None:
    """Run the job until it ends or `abort` is set. The tasks then in `offspring` end with it."""
    work = asyncio.create_task(job)
    aborted = asyncio.create_task(abort.wait())
    try:
        await asyncio.wait([work, aborted], return_when=asyncio.FIRST_COMPLETED)
        if work.done():
            work.result()
    finally:
        tasks = [work, aborted, *offspring]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
