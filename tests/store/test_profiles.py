from newscrawl.settings import Rule
from newscrawl.sites.site import Site, Template
from newscrawl.store.backends.base import fetch
from newscrawl.store.schema import ProfileRow

TEMPLATES = (Template(rules={"desk": Rule(css=".desk")}),)
COURIER, HERALD = Site("courier", (), templates=TEMPLATES), Site("herald", (), timezone="UTC")


async def test_a_profile_is_remembered_until_its_site_says_otherwise(store):
    assert await store.profiles([HERALD]) == [HERALD]
    assert await store.profiles() == []
    await store.profiles([HERALD, COURIER, Site("plain", ())], remember=True)
    assert await store.profiles() == [COURIER, HERALD]
    assert await store.profiles([Site("courier", ())], remember=True) == [HERALD]
    assert await store.profiles() == [HERALD]


async def test_a_profile_takes_no_secrets_and_keeps_what_was_learned(store):
    await store.put_rows([ProfileRow("herald", learned=b"layout", version=3)])
    site = Site("herald", ("https://herald.example/",), timezone="UTC", cookies={"id": "s3cret"})
    await store.profiles([site], remember=True)
    rows = await fetch(store.backend, ProfileRow, ["herald"])
    assert rows["herald"] == ProfileRow("herald", '{"timezone":"UTC"}', b"layout", 3)
