"""A line now and then from a long job, so that it is seen to be alive."""

import logging
import time
from collections.abc import Callable
from typing import Generic, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")

INTERVAL = 10.0


class Pulse(Generic[T]):
    def __init__(self, describe: Callable[[T], str]) -> None:
        self._describe = describe
        self._last = time.monotonic()

    def __call__(self, progress: T) -> None:
        if time.monotonic() - self._last >= INTERVAL:
            self._last = time.monotonic()
            log.info("%s", self._describe(progress))
