"""Dictionaries at hand, decompressed, in bounded memory however many sites there are."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable

from newscrawl.compression import Dictionary, as_dictionary, decompress

CACHE_BYTES = 64 << 20
IDLE_SECONDS = 8


class Texts:
    """A process's cache. When it is full, only idle dictionaries make way for new ones.

    Sites take turns, and evicting the least recent would always evict the one needed next.
    """

    def __init__(self) -> None:
        self._texts: OrderedDict[str, tuple[Dictionary, float]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def held(self, ids: Iterable[str]) -> dict[str, Dictionary]:
        with self._lock:
            texts = {key: self._texts.pop(key)[0] for key in ids if key in self._texts}
            self._texts.update((key, (text, time.monotonic())) for key, text in texts.items())
            return texts

    def offer(self, key: str, text: Dictionary) -> bool:
        with self._lock:
            now = time.monotonic()
            while self._bytes + len(text) > CACHE_BYTES:
                _, last_used = next(iter(self._texts.values()))
                if now - last_used < IDLE_SECONDS:
                    return False
                self._bytes -= len(self._texts.popitem(last=False)[1][0])
            if key not in self._texts:
                self._texts[key] = text, now
                self._bytes += len(text)
            return True


class Shelf:
    """The dictionaries of one batch: the cached ones as text, the others as frames."""

    def __init__(
        self, cache: Texts, texts: dict[str, Dictionary], frames: dict[str, bytes]
    ) -> None:
        self._cache = cache
        self._texts = texts
        self._frames = frames
        self._last: dict[str, Dictionary] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._texts or key in self._frames

    def __getitem__(self, key: str) -> Dictionary:
        if key in self._texts:
            return self._texts[key]
        if key not in self._last:
            self.add(key, self._frames[key], decompress(self._frames[key]))
        return self._last[key]

    def add(self, key: str, frame: bytes, text: bytes) -> None:
        self._frames[key] = frame
        self._last = {key: as_dictionary(text)}
        if self._cache.offer(key, self._last[key]):
            self._texts |= self._last
