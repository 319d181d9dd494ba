import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import scripted


@pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")
@pytest.mark.slow
def test_the_benchmark_runs_and_every_crawler_gets_every_story(tmp_path):
    menu = '<a href="https://elsewhere.invalid/sport/">Sport</a>'
    (tmp_path / "story.html").write_bytes(scripted.story(1, more=menu).body)
    options = ["--case", "one-layout", "--hosts", "2", "--stories", "7", "--no-scrapy"]
    command = [sys.executable, "-m", "scripts.bench", tmp_path, *options]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    rows = {line[:24].strip(): line[24:].split()[:1] for line in result.stdout.splitlines()}
    crawlers = ("bare aiohttp", "newscrawl --no-extract", "newscrawl")
    assert [rows.get(name) for name in crawlers] == [["14"]] * 3, result.stdout + result.stderr
