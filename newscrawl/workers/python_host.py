"""Runs a Python plug-in as a program, so that its crash or hang is handled like any other's."""

import asyncio
import base64
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

import msgspec

from newscrawl.errors import UsageError
from newscrawl.workers.loading import load_object

Record = dict[str, Any]


def _download(call: Callable[[Any], Any], request: Record) -> Record:
    return dict(call(request))  # msgspec writes the bytes of `content` as base64


def _parse(call: Callable[[Any], Any], response: Record) -> Record:
    return {"value": call(response | {"content": base64.b64decode(response["content"])})}


def _deliver(call: Callable[[Any], Any], item: Record) -> Record:
    call(item["value"])
    return {}


_ROLES = {"downloader": _download, "parser": _parse, "pipeline": _deliver}


def serve(role: str, import_path: str) -> None:
    # The answers keep the real stdout, and the plug-in's print() goes to the log.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    plugin = load_object(import_path)
    if isinstance(plugin, type):
        plugin = plugin()

    with asyncio.Runner() as runner:

        def call(argument: Any) -> Any:
            result = plugin(argument)
            return runner.run(result) if inspect.iscoroutine(result) else result

        for line in sys.stdin.buffer:
            record = msgspec.json.decode(line)
            try:
                answer = msgspec.json.encode(_ROLES[role](call, record) | {"id": record["id"]})
            except Exception as error:
                problem = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
                retry = isinstance(error, OSError)
                answer = msgspec.json.encode({"id": record["id"], "error": problem, "retry": retry})
            answers.write(answer + b"\n")
            answers.flush()


if __name__ == "__main__":
    try:
        serve(*sys.argv[1:])
    except UsageError as error:
        sys.exit(str(error))
