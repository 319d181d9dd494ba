import pytest

from newscrawl.extraction.document import Document
from newscrawl.extraction.rights import read_rights
from newscrawl.fetch.robots import Robots

TDM = "tdm-reservation"


@pytest.mark.parametrize(
    ("metas", "headers", "site", "rights"),
    [
        ({"robots": "index, follow, max-snippet:-1, max-image-preview:none"}, {}, (), []),
        ({"ROBOTS": "NoAI noarchive"}, {}, (), ["noai", "noarchive"]),
        ({"newscrawl": "max-snippet: 0", "googlebot": "noai"}, {}, (), ["nosnippet"]),
        ({}, {"x-robots-tag": "bingbot: noai, noarchive, newscrawl: none"}, (), ["noindex"]),
        ({}, {"x-robots-tag": "bingbot: noarchive, noai"}, (), ["noai"]),
        ({}, {"x-robots-tag": "unavailable_after: 1 May 2030, noarchive"}, (), ["noarchive"]),
        ({}, {"content-usage": "train-ai=n, search=y"}, (), ["ai-train=no"]),
        ({TDM: "maybe"}, {}, (TDM,), [TDM]),
        ({}, {TDM: "0"}, (TDM, "search=no"), ["search=no"]),
        ({TDM: "1"}, {TDM: "0"}, (), [TDM]),
        ({TDM: "0"}, {TDM: "1"}, (), []),
    ],
)
def test_a_page(metas, headers, site, rights):
    html = "".join(f"<meta name={name} content='{value}'>" for name, value in metas.items())
    assert read_rights(Document(html).metas, headers, site) == rights


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("User-agent: *\nContent-Signal: search=yes,ai-train=no\nAllow: /", {"ai-train=no"}),
        ("Content-Signal: ai-input=no\nUser-agent: *\nAllow: /", {"ai-input=no"}),
        ("User-agent: other\nContent-Signal: ai-train=no\n# Content-Signal: search=no", set()),
        ("User-agent: *\nContent-Usage: train-ai=n\nContent-Usage: /news/ train-ai=y", set()),
        (
            "User-agent: *\nContent-Usage: /*/1$ train-ai=n\nContent-Usage: /x search=n",
            {"ai-train=no"},
        ),
        (
            "User-agent: *\nContent-Usage: train-ai=n\nUser-agent: newscrawl\nAllow: /",
            {"ai-train=no"},
        ),
        ("User-agent: *\nContent-Usage: ai=n\nUser-agent: newscrawl\nContent-Usage: ai=y", set()),
    ],
)
def test_robots_txt(text, refused):
    assert Robots(text).refused_uses("https://news.example/news/1") == refused
