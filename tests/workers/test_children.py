import asyncio
import os
import signal
import sys
from pathlib import Path

import pytest

from newscrawl.workers.process import Child
from tests.support.processes import is_running, until

TARGETS = "tests.support.child_targets"


async def test_messages_go_both_ways_in_order_whatever_the_terminal_signals():
    child = await Child.start(f"{TARGETS}:echo", "heard")
    os.kill(child.pid, signal.SIGINT)
    messages = [1, b"x" * 3_000_000, {"a": None}]
    for message in messages:
        child.send(message)
        os.kill(child.pid, signal.SIGTERM)
    assert [await child.receive() for _ in messages] == [("heard", m) for m in messages]
    child.kill()
    assert not is_running(child.pid)


async def test_a_failing_child_delivers_its_last_words(caplog):
    child = await Child.start(f"{TARGETS}:say_and_fail", 3_000_000)
    assert len(await child.receive()) == 3_000_000
    with pytest.raises(EOFError):
        await child.receive()
    child.send("to nobody")
    child.kill()
    assert "50% done" in caplog.text
    assert "out of ideas" in caplog.text


async def test_kill_ends_a_hung_child():
    child = await Child.start(f"{TARGETS}:hang")
    child.send(await child.receive())
    child.kill()
    assert not is_running(child.pid)


async def test_a_hung_child_dies_with_its_killed_parent():
    script = f"""
import asyncio
from newscrawl.workers.process import Child
async def main():
    child = await Child.start("{TARGETS}:hang")
    child.send(await child.receive())
    print(child.pid, flush=True)
    await asyncio.sleep(60)
asyncio.run(main())
"""
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, stdout=asyncio.subprocess.PIPE, cwd=Path(__file__).parents[2]
    )
    pid = int(await parent.stdout.readline())
    parent.kill()
    await parent.wait()
    await until(lambda: not is_running(pid))
