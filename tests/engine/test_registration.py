"""Labels and a site's identity, from a list as it changes to what the store then gives."""

import pytest
from msgspec.structs import replace

from newscrawl.cli.common import selected_sites
from newscrawl.delivery.rows import rows
from newscrawl.engine.admin import erase_data, open_pool
from newscrawl.engine.registration import register, rename_site
from newscrawl.errors import UsageError
from newscrawl.health.status import latest_records
from newscrawl.health.verdicts import needs_person
from newscrawl.records import Downloads, Harvest, SiteHarvest
from newscrawl.sites.labels import parse_labels
from newscrawl.sites.load import load_sites
from newscrawl.sites.site import Site
from newscrawl.store import registry
from newscrawl.store.records import Selection
from tests.support.stores import ALL, extract, listed, page, store, store_settings

__all__ = ["store", "store_settings"]

POST, MAIL = "Post,post.example,Acme", "Mail,mail.example,Birch"
ACME = Selection(labels=(("client", "acme"),))


@pytest.fixture
def take(store, tmp_path):
    async def take(*lines, file="list.csv", named=(), labels=()):
        (tmp_path / file).write_text("\n".join(["name,url,client", *lines]))
        loaded = load_sites(tmp_path / file, named, parse_labels(labels))
        return await register(store, loaded.lists, loaded.sites)

    return take


@pytest.fixture(autouse=True)
async def harvested(store, store_settings, take):
    await take(POST, MAIL)
    store_settings.folder.mkdir(exist_ok=True)
    async with open_pool(store_settings.folder, store) as frontier:
        frontier.site("Post").completed = frontier.meta.harvest = 1
        frontier.commit()
    for name, path in ("Post", 1), ("Post", 2), ("Mail", 1):
        await add(store, name, f"https://{name.lower()}.example/{path}")
    records = [
        SiteHarvest(site=n, harvest=1, started=1, complete=True, downloads=Downloads(), verdict=v)
        for n, v in (("Post", "blocked"), ("Mail", "healthy"))
    ]
    await store.put_harvest(Harvest(number=1, started=1, updated=1), records)


async def add(store, site, url):
    await store.put_pages([page(url, site=site)])
    await extract(store, url, title=url)


async def verdicts(store):
    return {record.site: record.verdict for record in await latest_records(store)}


class Follower:
    def __init__(self, store, selection):
        self.store, self.selection, self.seq, self.held = store, selection, 0, {}

    async def catch_up(self):
        async for row in rows(self.store, replace(self.selection, after=self.seq)):
            self.seq, self.held[row.id] = row.seq, row
        held = {key: row for key, row in self.held.items() if not row.deleted}
        assert held == {row.id: row async for row in rows(self.store, self.selection)}
        return sorted((row.site, row.labels["client"]) for row in held.values())


async def test_followers_learn_of_changed_labels_and_names(store, take):
    acme, post = Follower(store, ACME), Follower(store, Selection(sites=("Post",)))
    assert await acme.catch_up() == await post.catch_up() == [("Post", "Acme")] * 2

    await take("Times,post.example,Birch", MAIL, "Mail,mail.example,Acme")
    assert await acme.catch_up() == [("Mail", "Acme; Birch")]
    assert await post.catch_up() == [("Times", "Birch")] * 2

    last = await store.last_seq()
    await take("Mail,mail.example,Acme", MAIL, "Times,post.example,Birch")
    await extract(store, "https://post.example/1", title="https://post.example/1")
    assert await store.last_seq() == last


async def test_an_interrupted_change_is_finished_by_the_next_harvest(store, take, monkeypatch):
    follower, announce = Follower(store, ALL), registry.announce_some
    await follower.catch_up()
    steps = iter([announce])
    with monkeypatch.context() as patch:
        patch.setattr(registry, "BATCH", 1)
        patch.setattr("newscrawl.store.store.announce_some", lambda t: next(steps, None)(t))
        with pytest.raises(TypeError):
            await take("Times,post.example,Cedar", MAIL)
    assert await store.last_seq() == 4
    await take("Times,post.example,Cedar", MAIL)
    assert await follower.catch_up() == [("Mail", "Birch"), *[("Times", "Cedar")] * 2]


async def test_a_renamed_site_keeps_all_and_frees_its_name(store, store_settings, take):
    ids = {article.id for article in await listed(store.articles(ACME))}
    await store.profiles([Site("Post", (), timezone="Asia/Tokyo")], remember=True)
    _, notes = await take("Times,https://www.post.example/,Acme", MAIL)
    assert notes == ["Renamed: Post is now Times"]
    await take("Times,times.example,Acme", MAIL, "Post,other.example,Cedar")
    await add(store, "Post", "https://other.example/1")

    assert {a.id for a in await listed(store.articles(Selection(sites=("Times",))))} == ids
    totals = {name: totals.articles for name, totals in (await store.totals()).items()}
    assert totals == {"Times": 2, "Mail": 1, "Post": 1}
    assert await verdicts(store) == {"Times": "blocked", "Mail": "healthy"}
    assert [site.name for site in await store.profiles()] == ["Times"]
    for _ in range(2):
        async with open_pool(store_settings.folder, store) as frontier:
            assert (frontier.site("Times").completed, frontier.site("Post").completed) == (1, 0)

    await erase_data(store, store_settings, ["Times"], [], dry_run=False)
    assert sorted(page.site for page in await listed(store.pages(ALL))) == ["Mail", "Post"]
    assert (await store.bans()).sites == {"Times"}


async def test_only_a_harvest_of_its_whole_list_retires_a_site(store, take):
    await take(MAIL, "Times,post.example,Acme", named=["Mail"])
    await take(MAIL, labels=["client=Birch"])
    await take("Times,post.example,Cedar", "Mail,mail.example,", file="other.csv")
    assert await verdicts(store) == {"Post": "blocked", "Mail": "healthy"}
    assert await selected_sites(store, (), parse_labels(["client=Birch"])) == ("Mail",)

    await take(MAIL)
    assert await verdicts(store) == {"Post": "retired", "Mail": "healthy"}
    assert not any(map(needs_person, await latest_records(store)))
    assert len(await listed(store.articles(ACME))) == 2
    await take(MAIL, POST)
    assert (await verdicts(store))["Post"] == "blocked"


async def test_rename_settles_what_is_ambiguous(store, store_settings, take):
    split = "News,post.example/news,Acme", "Sport,post.example/sport,Birch", MAIL
    _, notes = await take(*split)
    assert "`newscrawl sites rename Post News`" in "".join(notes)
    await add(store, "News", "https://post.example/news/3")
    assert await rename_site(store_settings, store, "Post", "News")
    assert not await rename_site(store_settings, store, "Mail", "Sun")

    sites, notes = await take(*split)
    assert ([site.name for site in sites], notes) == (["News", "Sport", "Sun"], [])
    assert await Follower(store, ACME).catch_up() == [("News", "Acme")] * 3
    assert await verdicts(store) == {"News": "blocked", "Sun": "healthy"}


async def test_a_selection_of_nothing_is_an_error(store):
    both = parse_labels(["client=acme", "Client=Birch"])
    assert set(await selected_sites(store, (), both)) == {"Post", "Mail"}
    for names, label, message in (
        ((), "clint=Acme", "did you mean client"),
        ((), "client=Acm", "did you mean Acme"),
        ((), "client", "KEY=VALUE"),
        (["Mail"], "client=Acme", "none of these sites"),
        (["Mali"], "client=Acme", "no site 'Mali'"),
    ):
        with pytest.raises(UsageError, match=message):
            await selected_sites(store, names, parse_labels([label]))
