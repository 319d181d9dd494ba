import re
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from scripts.bench.layout import Layout, Source, Story
from tests.support import scripted


def test_a_layout_keeps_its_markup_changes_its_story_and_links_only_to_loopback():
    prose = "The ferry will sail again in the spring, the council said after a long meeting."
    page = f"""<html><base href="https://paper.example/"><title>Ferry sails again | Paper</title>
        <link href="https://paper.example/ferry" rel="canonical"><script>t = "{prose}"</script>
        <a href=//other.example/x>Other</a> <a href='https://www.paper.example/sport/'>Sport</a>
        <a href="stories/old">Old</a> <h1>Ferry sails again</h1><p>{prose}</p>
        <a href="/bridge">The old bridge closes for all of the summer</a></html>"""
    origin = "http://127.1.0.1:81"
    layout = Layout(Source(page.encode()), origin, 82)
    story, other = Story("/stories/1", "Storm warning"), Story("/stories/2", "School opens")
    filled = layout.fill(story, [other], ["It rained."], Random(0)).decode()
    assert re.findall(r'href="(.*?)"', filled) == [
        f"{origin}/stories/1",
        "http://other-example.localhost:82/x",
        f"{origin}/sport/",
        "/archive/stories/old",
        "/stories/2",
    ]
    assert "ferry" not in filled.lower()
    assert '<script>t = "It rained.' in filled
    assert "<h1>Storm warning</h1><p>It rained." in filled
    assert ">School opens</a>" in filled


@pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")
@pytest.mark.slow
def test_the_benchmark_runs_and_every_crawler_gets_every_story(tmp_path):
    menu = '<a href="https://elsewhere.invalid/sport/">Sport</a>' * 10
    for number in range(3):
        (tmp_path / f"{number}.html").write_bytes(scripted.story(number, more=menu).body)
    crawlers = ("aiohttp", "no-extract", "newscrawl")
    options = ["--quick", "--case", "crawl", "--hosts", "2", "--stories", "7"]
    options += [f"--only={name}" for name in crawlers]
    command = [sys.executable, "-m", "scripts.bench", tmp_path, *options]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    rows = {line[:20].strip(): line[20:].split()[:1] for line in result.stdout.splitlines()}
    assert [rows.get(name) for name in crawlers] == [["14"]] * 3, result.stdout + result.stderr
