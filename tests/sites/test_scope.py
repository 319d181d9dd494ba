import pytest

from newscrawl.records import Kind, Reason
from newscrawl.sites.scope import Scope
from newscrawl.sites.site import Site

FRONT = ("https://www.courier.example/",)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("http://sport.courier.example/a/1", None),
        ("https://notcourier.example/a/1", Reason.WHITELIST),
        ("https://courier.example.casino.example/", Reason.WHITELIST),
        ("https://courier.example/video/1", Reason.EXCLUDED),
        ("https://courier.example/a/Report.PDF?v=2", Reason.ATTACHMENT),
        ("https://courier.example/get.php?lang=en&file=report.docx", Reason.ATTACHMENT),
        ("https://courier.example/show?id=7&picture=a.jpg", None),
        ("https://courier.example/why-we-all-left-node.js", None),
        ("https://courier.example/tech/leaving-node.js", None),
        ("https://courier.example/tech/the-trouble-with.pdf", None),
        ("https://courier.example/?story=the-end-of.mov", None),
        ("https://courier.example/files/minutes-of-the-meeting.pdf", Reason.ATTACHMENT),
        ("https://courier.example/get.php?file=minutes-of-the-meeting.pdf", Reason.ATTACHMENT),
        ("https://courier.example/2024/05/ferry-in-the-harbour.jpg", Reason.ATTACHMENT),
    ],
)
def test_refusals(url: str, reason: Reason | None) -> None:
    assert Scope(Site("c", FRONT, exclude=("/video/",))).refusal(url, Kind.ARTICLE) == reason


def test_channels_spare_start_pages_feeds_and_sitemaps() -> None:
    scope = Scope(Site("c", FRONT, channels=("courier.example/world/", "/asia/")))
    for url in ("www.courier.example/world", "courier.example/world/1", "m.courier.example/asia/1"):
        assert scope.refusal(f"https://{url}", Kind.HUB) is None
    outside = "https://courier.example/worldcup/1"
    assert scope.refusal(outside, Kind.ARTICLE) == Reason.CHANNEL
    assert "courier.example/world/" in scope.explain(outside, Kind.ARTICLE)
    assert scope.refusal(FRONT[0], Kind.HUB) is None
    assert scope.refusal("https://courier.example/sitemap.xml.gz", Kind.SITEMAP) is None


def test_a_subdomain_is_explored_alone_but_takes_articles_from_its_domain() -> None:
    site = Site("c", ("https://news.portal.example/",))
    elsewhere = "https://sport.portal.example/1"
    assert Scope(site).refusal("https://news.portal.example/world/", Kind.HUB) is None
    assert Scope(site).refusal(elsewhere, Kind.ARTICLE) is None
    assert Scope(site).refusal(elsewhere, Kind.HUB) == Reason.WHITELIST
    assert "explores only news.portal.example" in Scope(site).explain(elsewhere, Kind.HUB)
    assert Scope(site, ["portal.example"]).refusal(elsewhere, Kind.HUB) is None


def test_only_a_site_without_domains_is_widened() -> None:
    site, fixed = Site("c", FRONT), Site("c", FRONT, domains=("news.courier.example",))
    assert Scope(site, ["new.example"]).covers("www.new.example")
    assert Scope(site, ["new.example"]).fingerprint != Scope(site).fingerprint
    assert not Scope(fixed, ["new.example"]).covers("new.example")
    assert Scope(fixed).covers("a.news.courier.example")
    assert not Scope(fixed).covers("sport.courier.example")


def test_neighbours_on_a_shared_service_stay_outside() -> None:
    feed = "https://feeds.feedburner.com/courier"
    scope = Scope(Site("c", (feed, "https://one.blogspot.com/", "http://127.0.0.1:8001/")))
    assert scope.refusal(feed, Kind.FEED) is None
    for url in (f"{feed}-rival", "https://two.blogspot.com/", "http://127.0.0.1:8002/"):
        assert scope.refusal(url, Kind.FEED) == Reason.WHITELIST
