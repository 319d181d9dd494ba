"""Fits the number of downloads at once to the limit on open files."""

import sys
from contextlib import suppress

# For each download: its own connection, and two that wait for their host's next request.
CONNECTIONS_PER_DOWNLOAD = 3
_OTHER_FILES = 1024  # the pool's tables, the store, pipes and logs


def fit_open_files(concurrency: int) -> int:
    """Raise the limit as far as needed and allowed. Returns the concurrency that fits it."""
    if sys.platform == "win32":
        return concurrency
    import resource

    wanted = concurrency * CONNECTIONS_PER_DOWNLOAD + _OTHER_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return concurrency
    target = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    while target > soft:
        # macOS refuses values that its hard limit seems to allow.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (target, hard))
            soft = target
        target //= 2
    return concurrency_within(soft, concurrency)


def concurrency_within(open_files: int, concurrency: int) -> int:
    sockets = open_files - min(_OTHER_FILES, open_files // 2)
    return max(1, min(concurrency, sockets // CONNECTIONS_PER_DOWNLOAD))
