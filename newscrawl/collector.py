"""Python's garbage collector, set for a process of ours. The library leaves it alone."""

import atexit
import gc

# Imports and hundreds of downloads in progress make many objects, and none of them is garbage.
_OBJECTS_PER_COLLECTION = 20_000


def collect_rarely() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # or it would walk every cache once more, only to exit
