"""Refuses a program that could never run, before any work depends on it."""

import shutil
from collections.abc import Iterable

from newscrawl.errors import UsageError
from newscrawl.settings import Program, Settings
from newscrawl.sites.site import Site
from newscrawl.workers.loading import load_object


def check_programs(settings: Settings, sites: Iterable[Site]) -> None:
    """Check all that a harvest of these sites would start."""
    sites = list(sites)
    for name in {site.downloader for site in sites} & settings.downloaders.keys():
        check_program(f"downloaders.{name}", settings.downloaders[name])
    check_parsers(settings, sites)
    check_pipelines(settings)


def check_parsers(settings: Settings, sites: Iterable[Site]) -> None:
    for name, site in {site.parser: site for site in sites if site.parser}.items():
        if name not in settings.parsers:
            raise UsageError(f"site {site.name}: {no_such_parser(name)}")
        check_program(f"parsers.{name}", settings.parsers[name])


def check_pipelines(settings: Settings) -> None:
    for name, program in settings.pipelines.items():
        check_program(f"pipelines.{name}", program)


def no_such_parser(name: str) -> str:
    return f"there is no parser {name!r}; add [parsers.{name}] to the configuration"


def check_program(key: str, program: Program) -> None:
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
