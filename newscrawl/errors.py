"""Errors that are shown to the user as one message, without a traceback."""

import re

_PASSWORD = re.compile(r"(?<=://)([^:/@\s]*):\S*@")


def redact(text: str) -> str:
    """Hide the password of every URL in the text."""
    return _PASSWORD.sub(r"\1:***@", text)


class NewscrawlError(Exception):
    """Something failed, and the message says why."""

    exit_code = 1

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class UsageError(NewscrawlError):
    """The command line, a setting or a site file is wrong."""

    exit_code = 2


class BusyError(NewscrawlError):
    """Another harvest holds the data folder."""

    exit_code = 75


class StoreUnavailableError(NewscrawlError):
    """The store is down, locked or full. The same call may succeed later."""
