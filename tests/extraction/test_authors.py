import pytest

from newscrawl.extraction.fields.authors import clean_names
from tests.support.story_pages import SENTENCES, json_ld, meta, metadata, story


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("By Ann Reed and Tom O'Hara", ["Ann Reed", "Tom O'Hara"]),
        ("Ann Reed, Transport Editor", ["Ann Reed"]),
        ("Ann Reed Staff Writer", ["Ann Reed"]),
        ("By Ann Reed in Dover | 3 May 2024 | Local News", ["Ann Reed"]),
        ("ann@example.com (Ann Reed)", ["Ann Reed"]),
        ("Reed, Ann", ["Ann Reed"]),
        ("Ann Reed, Photos by Tom Hale", ["Ann Reed"]),
        ("Von Jörg von der Au und Ines Roth, Kiel", ["Jörg von der Au", "Ines Roth"]),
        ("Por José Ortega y Ana de la Cruz", ["José Ortega", "Ana de la Cruz"]),
        ("كتبت سلمى البحري", ["سلمى البحري"]),
        ("Rui Sá e Melo", ["Rui Sá e Melo"]),
        ("Piše: P. Horvat\tprije 26 minuta", ["P. Horvat"]),
        ("Ines Roth/dpa", ["Ines Roth", "dpa"]),
        ("Автор: Иван Орлов", ["Иван Орлов"]),
        ("作者：林海、周小舟 责任编辑：王岸", ["林海", "周小舟"]),
        ("记者 林海 周小舟", ["林海", "周小舟"]),
        ("김바다 기자", ["김바다"]),
        ("Harbour Desk", ["Harbour Desk"]),
        ("https://example.com/ann", []),
        ("3 May 2024", []),
    ],
)
def test_names_are_cleaned(text: str, names: list[str]) -> None:
    assert clean_names(text) == names


@pytest.mark.parametrize(
    "html",
    [
        story("<p>By Ann Reed and Tom Hale</p>"),
        story("<p>3 May 2024 | By Ann Reed, Tom Hale | 4 min read</p>"),
        story("<p>Published 3 May 2024 by Ann Reed and Tom Hale</p>"),
        story("<p>By Ann Reed and Tom Hale Source: Coastal Press</p>"),
        story('<div class="byline">Ann Reed &amp; Tom Hale</div>'),
        story(
            '<p><a rel="author" href="/a">Ann Reed</a><a rel="author" href="/t">Tom Hale</a></p>'
        ),
        story("<div>Authors:</div><div>Ann Reed, Tom Hale</div>"),
        story(below="<p>Text: Ann Reed, Tom Hale</p>"),
        story(below="<p>(Reporting by Ann Reed and Tom Hale; Editing by Sam Dale)</p>"),
        story(head=meta("author", "Ann Reed, Tom Hale")),
        story(head=json_ld(author=[{"name": "Ann Reed"}, "Tom Hale"])),
        story(
            "<p>By Ann Reed and Tom Hale</p>",
            head=meta("author", "Harbour Courier") + meta("og:site_name", "Harbour Courier"),
        ),
    ],
)
def test_authors_are_found(html: str) -> None:
    assert metadata(html).authors == ["Ann Reed", "Tom Hale"]


@pytest.mark.parametrize(
    ("language", "line", "names"),
    [
        ("zh", "2024-05-03 09:15 来源：海港日报 作者：林海 字号", ["林海"]),
        (
            "zh",
            "本报讯（记者 林海 周小舟）渡轮票价将从下月起上调，这是十年来的第一次。",
            ["林海", "周小舟"],
        ),
        ("zh", "文/林海", ["林海"]),
        ("ja", "記者：山田 太郎", ["山田 太郎"]),
        ("ja", "2024年5月3日 山田太郎 記者", ["山田太郎"]),
        ("ko", "입력 2024.05.03 09:15 김바다 기자", ["김바다"]),
        ("fr", "Par Élise Fabre, le 3 mai 2024", ["Élise Fabre"]),
        ("ar", "بقلم: سامي حداد", ["سامي حداد"]),
    ],
)
def test_bylines_in_other_languages(language: str, line: str, names: list[str]) -> None:
    assert metadata(story(f"<p>{line}</p>", language=language)).authors == names


@pytest.mark.parametrize(
    "html",
    [
        story("<p>By Monday the channel will be open.</p>"),
        story("<p>By Christmas, fares will have doubled.</p>"),
        story("<p>Photo by Sam Dale</p>"),
        story("<p>Local News | 3 May 2024</p>"),
        story(below='<div class="comments"><span class="author">Sam Dale</span></div>'),
        story(below='<div class="related"><a href="/1">Lock shuts</a><p>By Sam Dale</p></div>'),
        story(below="<footer>Powered by Pressroom</footer>"),
        story(below="<p>责任编辑：王岸</p>", language="zh"),
        story("<p>记者从港务部门获悉，票价将上调。</p>", language="zh"),
        story(head=meta("article:author", "https://example.com/harbourcourier")),
    ],
)
def test_others_are_not_authors(html: str) -> None:
    assert metadata(html).authors == []


def test_whoever_the_sites_motto_quotes_is_not_the_author():
    motto = '<blockquote><p>“News is a harbour.”</p><p class="author">Ida Stone</p></blockquote>'
    assert metadata(story(above=motto)).authors == []


@pytest.mark.parametrize(
    ("line", "language", "names"),
    [
        ("作者 林海 王舟", "zh", ["林海", "王舟"]),
        ("Autoren Jana Roth und Tim Berg", "de", ["Jana Roth", "Tim Berg"]),
    ],
)
def test_a_label_without_a_colon_names_the_authors(line, language, names):
    assert metadata(story(below=f"<p>{line}</p>", language=language)).authors == names


COURIER = meta("og:site_name", "Harbour Courier")


@pytest.mark.parametrize(
    "html",
    [
        story("<p>Ann Reed</p><p>3 May 2024</p>"),
        story("<p><b>Ann Reed</b>, Transport reporter</p>", head=meta("author", "Courier Ltd")),
        story("<p>By Ann Reed | Harbour Courier</p>", head=COURIER),
        story("<p>By Ann Reed, General Assignment Reporter</p>"),
        story("<p>By Ann Reed</p>", head=json_ld(author="Sam Dale")),
        story(
            '<p>By <a href="/author/ann">Ann Reed</a> |'
            ' Fact-checked by <a href="/author/sam">Sam Dale</a></p>'
        ),
        story(below="<p>Share</p>" * 15 + "<p>Author: Ann Reed</p>"),
        story('<div class="signature">Motto:</div><p>By Ann Reed</p>'),
    ],
)
def test_the_byline_names_only_the_writer(html):
    assert metadata(html).authors == ["Ann Reed"]


@pytest.mark.parametrize(
    "html",
    [
        story(head=meta("author", "Grey Gull Webdesign")),
        story(head=meta("author", "Grey Gull"), below="<footer>Designed by Grey Gull</footer>"),
        story(head=meta("author", "No Author")),
        story("<p>Harbour Life</p>"),
        story("<p>Sam Dale</p>", headline="Dale steps down as master of the harbour"),
        story('<p><a href="/tag/sam-dale">Sam Dale</a></p>'),
        story("<figure><img src=a><figcaption>Sam Dale</figcaption></figure>"),
        story(f'<p>{SENTENCES["en"]} So said <a href="/people/sam">Sam Dale</a> on Friday.</p>'),
    ],
)
def test_the_sites_builder_and_the_storys_subject_are_not_authors(html):
    assert metadata(html).authors == []


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("By Ann Reed, HC7 Coast — Port Alder", ["Ann Reed"]),
        ("By Ann Reed, COASTAL TODAY", ["Ann Reed"]),
        ("By Coastal Times, Ann Reed", ["Ann Reed"]),
        ("By Ann Reed, Coastal Times, and Tom Hale", ["Ann Reed", "Tom Hale"]),
    ],
)
def test_the_outlet_and_the_place_in_a_byline_are_not_authors(line, names):
    head = meta("og:site_name", "HC7") + meta("author", line.removeprefix("By "))
    assert metadata(story(f"<p>{line}</p>", head=head)).authors == names
