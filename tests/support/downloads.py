"""Made-up downloads of news pages, and their way through the real extractor into a store."""

from newscrawl.demo.outlet import Writer
from newscrawl.engine.extractor import StoryExtractor
from newscrawl.settings import Settings
from tests.support.stores import ALL, listed, page

SITE = "https://harbour.example"
OLD, NEW = f"{SITE}/local/ferry-fares-rise/", f"{SITE}/business/boats-get-dearer/"
BRIEFING = f"{SITE}/politics/your-morning-briefing.html"
ERROR = b"<b>Fatal error</b>: Uncaught PDOException: Too many connections"


def title_of(key):
    return Writer("en", key).write("title")


def text_of(key):
    return list(Writer("en", key).paragraphs(6))


def download(url, key="ferry", *, night=10, day=3, title=None, text=None, head="", **fields):
    title, text = title or title_of(key), text or text_of(key)
    html = f"""<html lang="en"><head><title>{title}</title>{head}
        <meta property="article:published_time" content="2024-05-{day:02}T09:15:00+01:00">
        </head><body><article><h1>{title}</h1><p>{"</p><p>".join(text)}</p></article>"""
    fields = {"content": html.encode(), "site": "harbour"} | fields
    return page(url, fetched=f"2024-05-{night}T02:00:00+00:00", **fields)


async def read(store):
    extractor = StoryExtractor(Settings(), [])
    stories = await store.stories(await store.unextracted(100))
    return [(await extractor.extract(story)).extracted for story in stories]


async def harvest(store, *pages):
    await store.put_pages(pages)
    while results := await read(store):
        await store.put_extracted(results)
    articles = await listed(store.articles(ALL))
    totals = (await store.totals()).values()
    assert sum(t.articles for t in totals) == len({a.id for a in articles}) == len(articles)
    return articles
