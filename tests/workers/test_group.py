import asyncio
import math

import pytest

from newscrawl.errors import NewscrawlError
from newscrawl.workers import group as supervision
from newscrawl.workers.group import Slot, Worker, WorkerFault, WorkerGroup, try_alone
from newscrawl.workers.runtime import InlineConnection
from tests.support.processes import until

FIRST, SECOND = Slot("here", 0), Slot("here", 1)


async def obey(channel):
    channel.send("ready")
    while await channel.receive() is not None:
        pass
    channel.send("saved")


async def hang(channel):
    channel.send("ready")
    await asyncio.Event().wait()


async def end_at_once(channel):
    pass


class Group(WorkerGroup):
    def __init__(self, target):
        super().__init__("tester", Worker)
        self.target, self.messages, self.losses = target, [], []

    async def _connect(self, worker):
        return InlineConnection(self.target)

    def _on_message(self, worker, message):
        self.messages.append((worker.slot, message))

    def _on_lost(self, worker):
        self.losses.append(worker)

    def _on_change(self):
        pass


async def test_a_surplus_worker_may_save_its_work_and_is_no_loss():
    group = Group(obey)
    group.resize([FIRST, SECOND])
    await until(lambda: len(group.serving) == 2)
    group.resize([FIRST])
    await until(lambda: list(group.workers) == [FIRST])
    assert group.messages[-1] == (SECOND, "saved")
    await group.stop()
    assert (group.messages[-1], group.workers, group.losses) == ((FIRST, "saved"), {}, [])


async def test_a_silent_worker_is_killed_and_replaced():
    group = Group(hang)
    group.resize([FIRST])
    await until(lambda: group.serving)
    [silent] = group.serving
    silent.expect_message(within=0)
    await until(lambda: not group.workers)
    assert (group.losses, silent.hung) == ([silent], True)
    group.resize([FIRST])
    await until(lambda: group.serving)
    await group.stop(grace=0)
    assert (group.workers, group.lost) == ({}, 1)


async def test_workers_that_never_start_are_an_error_but_many_at_once_are_not(monkeypatch):
    monkeypatch.setattr(supervision, "MOST_FAILED_STARTS", 2)
    group = Group(end_at_once)
    group.resize([Slot("here", number) for number in range(5)])
    await until(lambda: not group.workers)
    group.check()
    group.resize([FIRST])
    await until(lambda: not group.workers)
    with pytest.raises(NewscrawlError, match="testers do not start on here"):
        group.check()


async def test_a_worker_can_be_stopped_before_it_has_started():
    group = Group(obey)
    group.resize([FIRST])
    await group.stop()
    assert (group.workers, group.messages) == ({}, [])


@pytest.mark.parametrize(("weight", "tries"), [(1, 2), (math.inf, 1), (0, 6)])
async def test_a_fault_counts_against_a_record_by_its_weight(weight, tries):
    made = []

    async def attempt():
        made.append(1)
        raise WorkerFault("crashed", weight)

    with pytest.raises(WorkerFault):
        await try_alone(attempt, faults=2)
    assert len(made) == tries
