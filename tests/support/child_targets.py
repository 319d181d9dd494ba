"""What the tests of child processes run."""

import logging
import re

from newscrawl.workers.process import Channel


async def echo(channel: Channel, prefix: str) -> None:
    while True:
        channel.send((prefix, await channel.receive()))


async def say_and_fail(channel: Channel, size: int) -> None:
    logging.getLogger("newscrawl.child").warning("%d%% done", 50)
    channel.send(b"x" * size)
    raise ValueError("out of ideas")


async def hang(channel: Channel) -> None:
    channel.send("ready")
    await channel.receive()
    re.match(r"(a+)+b", "a" * 100)
