from aiohttp import web
from aiohttp.test_utils import RawTestServer

from newscrawl.demo.web import news_web
from tests.scenarios import audit
from tests.support.command import Crawler
from tests.support.programs import EXAMPLES, needs_node


@needs_node
async def test_the_example_configuration_harvests_parses_and_posts_every_story(tmp_path):
    posted = []

    async def hook(request):
        posted.append(await request.json())
        return web.Response(status=204)

    async with news_web(sites=3, stories=6) as news, RawTestServer(hook) as target:
        (tmp_path / "examples").symlink_to(EXAMPLES)
        configuration = (EXAMPLES / "newscrawl.toml").read_text()
        (tmp_path / "newscrawl.toml").write_text(configuration.replace("8080", str(target.port)))
        crawler = Crawler(tmp_path)
        for outlet in news.outlets:
            crawler.site(outlet.name, outlet.url, more='downloader = "node"\nparser = "node"')
        await crawler.harvest()

    articles = await crawler.articles()
    assert audit.missing(news.stories, articles) == []
    assert audit.incomplete(news.stories, articles) == []
    assert audit.forbidden(news.log, news.elsewhere) == []
    assert all("sec-fetch-mode" in visit.headers for visit in news.log)  # only Node.js sends it
    assert all(article["extra"]["has_video"] == "false" for article in articles)
    assert [article for article in articles if article not in posted] == []
