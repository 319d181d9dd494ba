import json
from html import escape

import numpy as np
import pytest

from newscrawl.extraction.article import extract
from newscrawl.extraction.body.model import shipped_model
from newscrawl.extraction.body.selection import features_of
from newscrawl.extraction.document import Document
from newscrawl.extraction.fields.metadata import read_metadata
from tests.support.story_text import (
    CHINESE_STORY,
    HEAD,
    HEADLINE,
    MENU,
    STORY,
    TEXT,
    in_paragraphs,
    teaser_links,
)

COOKIES = in_paragraphs(
    [
        "We and our partners use cookies to store and read information on your device, to measure "
        "our audience and to show you advertising that suits your interests.",
        "You can accept all cookies, or choose which kinds to allow. You may withdraw your consent "
        "at any time under the privacy settings at the foot of each page.",
        "Some cookies are needed for the site to work and cannot be turned off in our systems.",
    ]
)
COMMENTS = "".join(
    f'<div class="comment"><b>reader{n}</b><p>I have taken that boat for {n} years and it has '
    "never once been on time, so I cannot see what they want still more of our money for.</p></div>"
    for n in range(12)
)
LOOSE = (
    "<div><p>The vote was close.</p>It took all night.<h4>What comes next</h4>"
    "<p>Fares rise by <b>four</b> per cent in <i>May</i>, then stay.</p></div>"
)
LOOSE_TEXT = [
    "The vote was close.",
    "It took all night.",
    "What comes next",
    "Fares rise by four per cent in May, then stay.",
]


def body_of(html: str) -> list[str]:
    return extract(html).body.split("\n\n")


@pytest.mark.parametrize(
    "html",
    [
        f"{HEAD}{TEXT}",
        f"{MENU}<article>{HEAD}<p>By Ines Marsh, 3 May 2024</p>{TEXT}</article>{teaser_links(8)}",
        f'{HEAD}<p class="info">Published 3 May 2024</p>{TEXT}<footer>© 2024 Courier</footer>',
        f'<aside>{HEAD}{TEXT}</aside><div id="consent">{COOKIES}</div>',
        f'<div id="consent">{COOKIES}</div><aside>{HEAD}{TEXT}</aside>',
        f"<article>{HEAD}<time>Today</time>{TEXT}</article>",
        f"<form>{MENU}{HEAD}{TEXT}</form>",
        f"<html><body>{MENU}</body></html>{HEAD}{TEXT}",
        f'<div class="has-sidebar comments-open">{HEAD}{TEXT}</div>',
        f'<article>{HEAD}{TEXT}</article><section id="comments">{COMMENTS}</section>',
        f"<table><tr><td>{MENU}<td>{HEAD}{'<br><br>'.join(STORY)}<td>{teaser_links(5)}</table>",
        f'{HEAD}<div>{TEXT}</div><div style="display:none">{" ".join(STORY)}</div>',
        f"{HEAD}<div>{in_paragraphs(STORY[:2])}<figure><img src=a.jpg><figcaption>The morning boat "
        f"leaves the quay. Photo: Ola Brandt</figcaption></figure>{in_paragraphs(STORY[2:])}"
        '<div class="share"><a href="/s">Share on Facebook</a></div></div>',
        "<div>" * 10_000 + HEAD + TEXT,
        f"{HEAD}{TEXT}<div>{'<a href=/x>link</a> ' * 5000}</div>",
    ],
    ids=range(15),
)
def test_the_body_is_the_story_and_nothing_else(html: str) -> None:
    assert body_of(html) == STORY


@pytest.mark.parametrize("frame", ["<article>{}</article>", "<table><tr><td>{}</td></tr></table>"])
@pytest.mark.parametrize(("before", "after"), [(0, 0), (4, 0), (2, 2), (0, 4)])
def test_loose_text_between_blocks_is_kept_in_order(frame: str, before: int, after: int) -> None:
    opening, ending = STORY[:before], STORY[before : before + after]
    html = frame.format(HEAD + in_paragraphs(opening) + LOOSE + in_paragraphs(ending))
    assert body_of(html) == opening + LOOSE_TEXT + ending


def test_subheadings_lists_quotations_and_tables_belong_to_the_story() -> None:
    html = f"""{MENU}<article>{HEAD}{in_paragraphs(STORY[:2])}<h2>What changes</h2>
        <ul><li>Singles cost more</li><li>Passes stay the same</li></ul>
        <table><tr><th>Route<th>Fare<tr><td colspan="9007199254740991">North Isle<td>4.20</table>
        <blockquote><p>We had no choice.</p></blockquote>{in_paragraphs(STORY[2:])}</article>"""
    middle = ["What changes", "Singles cost more", "Passes stay the same", "Route\tFare"]
    assert body_of(html) == [
        *STORY[:2],
        *middle,
        "North Isle\t4.20",
        "We had no choice.",
        *STORY[2:],
    ]


@pytest.mark.parametrize("wrapper", ["<p>{}</p>", '<div class="content"><p>{}</p></div>'])
def test_a_brief_outweighs_a_long_disclaimer(wrapper: str) -> None:
    notice = (
        "特别声明：以上内容为用户上传并发布，不代表本平台的观点和立场，如有侵权请联系删除。" * 7
    )
    footer = "海港新闻网由海港日报社主办，未经书面授权，任何单位和个人不得复制或建立镜像。" * 12
    html = f"""<h1>大雾导致渡轮停航</h1>{wrapper.format(CHINESE_STORY[0])}
        <div class="statement">{notice}</div><div class="footer">{footer}</div>"""
    assert body_of(html) == CHINESE_STORY[:1]


def test_the_dateline_and_the_editors_trailer_are_not_story() -> None:
    html = f"""<h1>大雾导致渡轮停航</h1><div>2024-05-03 09:15 来源：海港日报</div>
        <div>{in_paragraphs(CHINESE_STORY)}<p>（责任编辑：林舟）</p></div>"""
    assert body_of(html) == CHINESE_STORY


def blocks_of(kind: str, key: str) -> list[dict[str, object]]:
    picture = {"type": "image", "text": "The morning boat leaves the quay."}
    return [picture, *({"type": kind, key: text} for text in STORY)]


RICH_TEXT = [
    {"type": "paragraph", "children": [{"text": text[:9]}, {"children": [{"text": text[9:]}]}]}
    for text in STORY
]
OTHER_STORY = {"title": "Library reopens", "body": "The library has a new roof at last. " * 40}


@pytest.mark.parametrize(
    "script",
    [
        json.dumps({"@type": "NewsArticle", "articleBody": "\n".join(STORY)}),
        json.dumps({"props": {"post": {"title": HEADLINE, "body": TEXT}, "next": OTHER_STORY}}),
        json.dumps({"story": {"headline": HEADLINE, "paragraphs": STORY}}),
        json.dumps({"title": HEADLINE, "content": {"rendered": escape(TEXT)}}),
        f"window.S = {json.dumps({'title': HEADLINE, 'content': blocks_of('text', 'content')})};",
        f"start({json.dumps({'title': HEADLINE, 'body': RICH_TEXT})})",
        f"S = JSON.parse({json.dumps(json.dumps({'title': HEADLINE, 'text': TEXT}))})",
        f"var page = {{id: 7, title: '{HEADLINE}', content: '{TEXT}'}}",
        f"self.queue.push([1,{json.dumps(TEXT)}])",
    ],
    ids=range(9),
)
@pytest.mark.parametrize(
    "shown", ["", f"{HEAD}<p>Loading…</p>", f"{HEAD}<p>{STORY[0]}</p>"], ids=range(3)
)
def test_a_story_that_only_a_script_holds(script: str, shown: str) -> None:
    article = extract(f"<title>{HEADLINE}</title><div>{shown}</div><script>{script}</script>")
    assert article.body.split("\n\n") == STORY
    assert article.is_article


def test_a_brief_is_not_replaced_by_another_story_in_a_script() -> None:
    script = json.dumps({"next": OTHER_STORY})
    assert body_of(f"{HEAD}<p>{STORY[0]}</p><script>{script}</script>") == STORY[:1]


def test_the_model_was_trained_on_todays_features() -> None:
    document = Document(HEAD + TEXT)
    page = features_of(document, read_metadata(document))
    assert page is not None
    first = page.first_pass()
    second = page.second_pass(np.full(len(STORY), 0.5), np.arange(len(STORY)))
    assert first.names() + second.names() == shipped_model().features


def test_the_slots_for_adverts_in_a_scripts_story_are_left_out():
    data = json.dumps({"articleBody": "\n$$AD_SLOT$$\n".join(STORY)})
    assert body_of(f'<h1>Ferry fares</h1><script type="application/json">{data}</script>') == STORY
