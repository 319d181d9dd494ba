"""The command line. The commands are grouped in modules, which parse arguments and print.

A module imports the heavy packages inside the functions that need them, so every command starts
quickly.
"""

import importlib
import logging
import os
import sys

import click

from newscrawl.collector import collect_rarely
from newscrawl.errors import NewscrawlError

# Each command's module, in the order of --help. The command is that module's `NAME_command`.
COMMANDS = {
    "demo": "harvest",
    "harvest": "harvest",
    "extract": "extract",
    "export": "export",
    "history": "export",
    "parse": "extract",
    "status": "status",
    "why": "status",
    "urls": "status",
    "report": "status",
    "sites": "sites",
    "import": "export",
    "requeue": "admin",
    "rebuild": "admin",
    "copy": "admin",
    "purge": "admin",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except BrokenPipeError:
            # The reader left, as `head` does; Python would complain again when it flushes.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="newscrawl")
def newscrawl() -> None:
    """Harvest every new article from a list of news sites. Try `newscrawl demo` first."""


def main() -> None:
    from newscrawl.cli.common import configure_logs

    # Work is spread over processes, so numpy's own threads would only waste CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_rarely()
    configure_logs()
    try:
        newscrawl(prog_name="newscrawl")
    except NewscrawlError as error:
        logging.getLogger("newscrawl").error("%s", error)
        sys.exit(error.exit_code)
    except OSError as error:
        logging.getLogger("newscrawl").error("%s", error)
        sys.exit(1)
