import json
from dataclasses import replace

import pytest

from newscrawl.engine.parser import ProgramParser
from newscrawl.records import Article
from newscrawl.settings import Program
from newscrawl.workers.program import RecordFailed
from tests.support.programs import EXAMPLES, needs_node
from tests.support.stores import page

GENERIC = Article(id="s", title="Generic", source="Wire", extra={"desk": "City"}, is_article=False)
PAGE = page("https://courier.example/news/1", content=b"<p>x</p>")
PYTHON = Program(python="tests.support.programs:count_bytes")


async def improved(program: Program, *pages) -> Article:
    parser = ProgramParser("mine", program)
    try:
        return await parser.improve(GENERIC, pages or [PAGE], "s")
    finally:
        await parser.close()


def saying(*values) -> Program:
    lines = [json.dumps({"id": f"s-{n}", "value": value}) for n, value in enumerate(values, 1)]
    script = 'for line; do read _; printf "%s\\n" "$line"; done'
    return Program(command=("sh", "-c", script, "sh", *lines))


@needs_node
async def test_the_node_example_gets_utf8_whatever_the_page_was_in():
    html = '<meta charset="gb2312"><h1>朱镕基 &amp; <b>桥</b>&#33;</h1><img src=a><img src=b>'
    program = Program(command=("node", str(EXAMPLES / "parser.js")))
    article = await improved(program, replace(PAGE, headers={}, content=html.encode("gbk")))
    extra = {"desk": "City", "images": "2", "has_video": "false"}
    assert article == replace(GENERIC, title="朱镕基 & 桥!", extra=extra)


async def test_a_python_plug_in_parses_and_may_raise():
    assert (await improved(PYTHON)).extra == {"desk": "City", "bytes": "8"}
    with pytest.raises(RecordFailed, match="KeyError: 'headline'"):
        await improved(PYTHON, page("https://courier.example/raise"))


async def test_parts_are_joined_and_the_first_speaks_for_the_story():
    first = {"title": "One", "body": "a", "published": "2024-05-03T08:00:00.000Z", "id": "forged"}
    program = saying(first, {"title": "Two", "body": "b", "source": None})
    assert await improved(program, PAGE, replace(PAGE, part=2)) == replace(
        GENERIC,
        title="One",
        body="a\n\nb",
        markdown="a\n\nb",
        published="2024-05-03T08:00:00+00:00",
        published_from="parser",
        is_article=True,
    )


@pytest.mark.parametrize(
    "value", ["text", {"authors": "Ann"}, {"published": "yesterday"}, {"published": "2024-13-40"}]
)
async def test_a_value_of_the_wrong_kind_never_reaches_the_store(value):
    with pytest.raises(RecordFailed, match="wrong answer"):
        await improved(saying(value))
