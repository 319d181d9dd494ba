"""A site whose stories share one design, for the tests of profiles."""

from dataclasses import replace

from newscrawl.demo.outlet import Writer
from newscrawl.records import Labels, Page
from tests.support.stores import page

SITE = "courier"
DISCLAIMER = (
    "The Courier has covered these islands since the age of steam, and it belongs to the people "
    "who live on them."
)
_SUBJECTS = "Ferry School Bridge Clinic Market Library Tunnel Museum".split()  # noqa: SIM905
_EVENTS = ("reopens after a long winter", "gets a new budget", "faces a second delay", "is sold")


def title_of(number: int) -> str:
    return f"{_SUBJECTS[number % 8]} {_EVENTS[number // 8 % 4]} in ward {number}"


def paragraphs_of(number: int) -> list[str]:
    texts = Writer("en", str(number)).paragraphs(4)
    return [f"{text} That was item {number}.{n} of the day." for n, text in enumerate(texts)]


def site_page(
    number: int,
    *,
    ending: tuple[str, ...] = (DISCLAIMER,),
    head: str = "",
    line: str = "",
    below: str = "",
    design: str = "story",
    title: str | None = None,
    paragraphs: list[str] | None = None,
    listed: str | None = None,
    labels: Labels | None = None,
) -> Page:
    title = title or title_of(number)
    text = "".join(f"<p>{one}</p>" for one in (*(paragraphs or paragraphs_of(number)), *ending))
    html = (
        f'<html lang="en"><title>{title}</title><meta property="og:type" content="article">{head}'
        f'<article><h1>{title}</h1>{line}<div class="{design}-text">{text}</div>{below}</article>'
    )
    url = f"https://{SITE}.example/news/{number}/ward.html"
    stored = page(url, site=SITE, content=html.encode())
    return replace(
        stored, fetched="2025-01-01T00:00:00+00:00", published_hint=listed, labels=labels
    )
