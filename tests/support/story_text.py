"""A small story, and the boilerplate of a page, for the extractor's tests."""

from collections.abc import Iterable

HEADLINE = "Ferry fares rise for the first time in years"
STORY = [
    "Fares on the island ferries will rise in May, the harbour board decided on Tuesday. "
    "A single crossing will cost forty cents more.",
    "The board blamed the price of fuel and the repairs to the north pier, which storms damaged "
    "twice last winter.",
    "Islanders who came to the meeting said that they had no other way to reach work or school, "
    "and asked for a cheaper season ticket.",
    "A decision on that is expected in the autumn, once the summer takings have been counted.",
]
CHINESE_STORY = [
    "港口管理局今天宣布，前往各岛的渡轮因大雾停航。恢复时间将另行通知。",
    "据介绍，今晨海面能见度不足两百米，已有三百多名旅客改签或退票，码头秩序良好。",
    "气象台预计，大雾将在明天中午前后逐渐消散，届时港口将加开班次，疏运滞留旅客。",
]


def in_paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{text}</p>" for text in texts)


def teaser_links(count: int) -> str:
    link = '<li><a href="/news/{0}.html">Council puts off its vote on plan {0} again</a></li>'
    return "<ul>" + "".join(link.format(48200 + number) for number in range(count)) + "</ul>"


HEAD = f"<h1>{HEADLINE}</h1>"
TEXT = in_paragraphs(STORY)
MENU = '<nav><a href="/">Home</a> <a href="/world/">World</a> <a href="/sport/">Sport</a></nav>'
