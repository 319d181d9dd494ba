import pytest

from tests.support.story_pages import HEADLINE, SENTENCES, json_ld, meta, metadata, story

SITE = meta("og:site_name", "Harbour Courier")


@pytest.mark.parametrize(
    "line",
    [
        "2024-05-03 09:15 来源：海港日报 林海 字号减小",
        "来源:海港日报作者:林海",
        "<span>来源：</span><a href=/>海港日报</a><span>分享</span>",
        "本文来源于 海港日报 2024年05月03日",
        "稿件來源：海港日报",
        "<span>2024-05-03 09:15</span><span>海港日报</span><span>分享</span>",
        "图片来源：海岸图库</div><div>来源：海港日报",
    ],
)
def test_a_chinese_credit(line: str) -> None:
    assert metadata(story(f"<div>{line}</div>", head=SITE, language="zh")).source == "海港日报"


@pytest.mark.parametrize(
    ("html", "source"),
    [
        (story("<p>3 May 2024 | Source: Coastal Press</p>", head=SITE), "Coastal Press"),
        (story("<p>By Ann Reed Source: Coastal Press</p>", head=SITE), "Coastal Press"),
        (story("<p>Source : Agence du Littoral</p>", head=SITE), "Agence du Littoral"),
        (story("<p>Источник: Северное агентство</p>", language="ru"), "Северное агентство"),
        (story("<p>출처: 바다 통신</p>", language="ko"), "바다 통신"),
        (story(below="<p>Quelle: dpa</p>", head=SITE, language="de"), "dpa"),
        (story(below="<p>（来源：海港日报）</p>", head=SITE, language="zh"), "海港日报"),
        (story(f"<p>DOVER, May 3 (Reuters) - {SENTENCES['en']}</p>", head=SITE), "Reuters"),
        (story(f"<p>新华社青岛5月3日电 {SENTENCES['zh']}</p>", head=SITE, language="zh"), "新华社"),
    ],
)
def test_a_credit_goes_before_the_publisher(html: str, source: str) -> None:
    assert metadata(html).source == source


@pytest.mark.parametrize(
    "html",
    [
        story(head=SITE),
        story(head=json_ld(publisher={"name": "Harbour Courier"})),
        story(head=SITE + json_ld(publisher={"name": "Coastal Media Group Ltd"})),
        story(head=meta("og:site_name", "Harbour Courier | News from the coast since 1901")),
        story(title=f"{HEADLINE} | Local | Harbour Courier"),
        story(below="<footer>© 2009–2024 Harbour Courier. All rights reserved.</footer>"),
        story("<img src=chart.png><p>Source: Office of Tides</p>", head=SITE),
        story("<p>图片来源：海岸图库</p><p>这笔资金来源于票价收入。</p>", head=SITE, language="zh"),
        story(f"<p>The Harbour Board (HB) - {SENTENCES['en']}</p>", head=SITE),
    ],
)
def test_otherwise_the_publisher(html: str) -> None:
    assert metadata(html).source == "Harbour Courier"


def test_no_name_is_made_up() -> None:
    assert metadata(story(), "https://example.com/fares").source is None


@pytest.mark.parametrize(
    "html",
    [
        story(title=f"{HEADLINE} | Blog"),
        story(title=f"{HEADLINE} | Page 4"),
        story(title=f"{HEADLINE} | 3 May 2024"),
        story(below="<footer>© 2024 CC BY-SA 4.0</footer>"),
        story(below="<footer>© 2024 of their respective owners.</footer>"),
        story(
            "<div>2024-05-03 09:15 <span>瀏覽 272</span><span>回應 0</span></div>", language="zh"
        ),
    ],
)
def test_a_kind_of_page_a_licence_or_a_counter_is_no_source(html):
    assert metadata(html).source is None
