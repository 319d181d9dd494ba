"""Users' programs and Python plug-ins: checks them, imports them, and hosts them.

Run with `-m`, this module hosts a Python plug-in as a program, so that its crash or hang is
handled like that of any other program.
"""

import asyncio
import base64
import inspect
import os
import pkgutil
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from newscrawl.errors import UsageError

if TYPE_CHECKING:  # the host needs neither, and starts faster without them
    from newscrawl.settings import Program, Settings
    from newscrawl.sites.site import Site

Record = dict[str, Any]


def check_programs(settings: "Settings", sites: Iterable["Site"]) -> None:
    """Refuse a program that could never run, before a harvest of these sites depends on it."""
    sites = list(sites)
    for name in {site.downloader for site in sites} & settings.downloaders.keys():
        check_program(f"downloaders.{name}", settings.downloaders[name])
    check_parsers(settings, sites)


def check_parsers(settings: "Settings", sites: Iterable["Site"]) -> None:
    for name, site in {site.parser: site for site in sites if site.parser}.items():
        if name not in settings.parsers:
            raise UsageError(f"site {site.name}: {no_such_parser(name)}")
        check_program(f"parsers.{name}", settings.parsers[name])


def no_such_parser(name: str) -> str:
    return f"there is no parser {name!r}; add [parsers.{name}] to the configuration"


def load_object(import_path: str) -> Any:
    """Import `package.module:name` or `package.module.name`, also from the working directory."""
    # Last, so that a stray file there can't stand in for an installed package.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return pkgutil.resolve_name(import_path)
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"cannot load the plug-in {import_path!r}: {type(error).__name__}: {error}"
        ) from None


def check_program(key: str, program: "Program") -> None:
    if bool(program.command) == bool(program.python):
        raise UsageError(
            f'{key}: give either command = ["program", "argument"] or python = "module:function"'
        )
    if program.python:
        if not callable(load_object(program.python)):
            raise UsageError(f"{key}.python: {program.python} is neither a function nor a class")
    elif not shutil.which(name := program.command[0]):
        hint = "; write each argument as a string of its own" if " " in name else ""
        raise UsageError(f"{key}.command: there is no executable {name!r}{hint}")


def _download(call: Callable[[Any], Any], request: Record) -> Record:
    return dict(call(request))  # msgspec writes the bytes of `content` as base64


def _parse(call: Callable[[Any], Any], response: Record) -> Record:
    return {"value": call(response | {"content": base64.b64decode(response["content"])})}


def _deliver(call: Callable[[Any], Any], item: Record) -> Record:
    call(item["value"])
    return {}


_ROLES = {"downloader": _download, "parser": _parse, "pipeline": _deliver}


def _host(role: str, import_path: str) -> None:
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
        _host(*sys.argv[1:])
    except UsageError as error:
        sys.exit(str(error))
