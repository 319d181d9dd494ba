import asyncio
import sys
from pathlib import Path

import pytest

from newscrawl.errors import UsageError
from newscrawl.settings import Program, Settings
from newscrawl.sites.site import Site
from newscrawl.workers.plugins import check_programs
from newscrawl.workers.program import DOWN_AFTER, RecordFailed, Supervisor, Unavailable
from tests.support.processes import is_running, until
from tests.support.programs import answered, misbehaving


async def ask_all(program: Program, urls: list[str]) -> list:
    supervisor = Supervisor("pipeline", "test", program)
    asks = (supervisor.ask({"id": str(n), "url": url}, dict) for n, url in enumerate(urls))
    try:
        return await asyncio.gather(*asks, return_exceptions=True)
    finally:
        await supervisor.close()


async def test_cat_is_a_valid_program_even_for_records_larger_than_a_pipe():
    urls = [f"/{n}" * 50_000 for n in range(30)]
    assert [answer["url"] for answer in await ask_all(Program(command=("cat",)), urls)] == urls


async def test_answers_may_come_in_any_order():
    swap = 'while read a && read b; do echo "$b"; echo; echo "$a"; done'
    answers = await ask_all(Program(command=("sh", "-c", swap)), ["a", "b", "c", "d"])
    assert [answer["url"] for answer in answers] == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("poison", "reason"),
    [
        ("/crash", "exited with status 1: RuntimeError: cannot stomach it"),
        ("/hang", "gave no answer within 1 s"),
        ("/babble", "answers no record: hello there"),
        ("/refuse", "not for me"),
    ],
)
async def test_poison_costs_only_itself(tmp_path, poison, reason):
    program = misbehaving(tmp_path / "journal", timeout=1 if poison == "/hang" else 60)
    first, failure, *rest = await ask_all(program, ["/a", poison, "/b", "/c"])
    assert type(failure) is RecordFailed
    assert reason in str(failure)
    assert [answer["id"] for answer in (first, *rest)] == ["0", "2", "3"]
    assert not any(is_running(answer["pid"]) for answer in (first, *rest))


async def test_a_program_that_ends_after_each_record_is_restarted():
    answers = await ask_all(Program(command=("head", "-n", "1")), ["a", "b", "c"])
    assert [answer["url"] for answer in answers] == ["a", "b", "c"]


async def test_a_program_that_fails_on_everything_is_not_started_for_each_record():
    failures = await ask_all(Program(command=("false",)), ["a"] * 100)
    assert sum(isinstance(failure, Unavailable) for failure in failures) >= 100 - DOWN_AFTER - 1
    assert all("status 1" in str(failure) for failure in failures)


async def test_nothing_outlives_a_killed_owner_not_even_what_the_program_started(tmp_path):
    script = f"""
import asyncio
from newscrawl.workers.program import Supervisor
from newscrawl.settings import Program
async def main():
    program = Supervisor("parser", "test", Program(command={misbehaving(tmp_path / "j").command!r}))
    answer = await program.ask({{"id": "1", "url": "/spawn"}}, dict)
    print(answer["pid"], answer["helper"], flush=True)
    await program.ask({{"id": "2", "url": "/hang"}}, dict)
asyncio.run(main())
"""
    owner = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, stdout=asyncio.subprocess.PIPE, cwd=Path(__file__).parents[2]
    )
    pids = list(map(int, (await owner.stdout.readline()).split()))
    assert [is_running(pid) for pid in pids] == [True, True]
    owner.kill()
    await owner.wait()
    await until(lambda: not any(map(is_running, pids)))
    assert len(answered(tmp_path / "j")) == 1


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (Program(), "parsers.mine: give either"),
        (Program(command=("node parse.js",)), "each argument as a string of its own"),
        (Program(python="no_such_module:parse"), "No module named 'no_such_module'"),
        (Program(python="json:nothing"), "no attribute 'nothing'"),
        (Program(python="math:pi"), "neither a function nor a class"),
        (None, r"site courier: there is no parser 'mine'; add \[parsers.mine\]"),
    ],
)
def test_a_program_that_cannot_run_is_refused_early(program, message):
    settings = Settings(parsers={"mine": program} if program else {})
    with pytest.raises(UsageError, match=message):
        check_programs(settings, [Site("courier", (), parser="mine")])
