"""Passwords in a store's URL and cookies in stored pages are never handed on."""

import socket
import traceback

import pytest

from newscrawl.delivery.export import write_pages
from newscrawl.errors import NewscrawlError
from newscrawl.library import open_archive
from newscrawl.settings import Settings
from newscrawl.store import contents, open_store
from newscrawl.store.backends import mongo
from newscrawl.store.backends.base import HIDDEN, public_url
from tests.support.stores import ALL, page, settings_for


@pytest.fixture
def dead_host(monkeypatch):
    monkeypatch.setitem(mongo.DEFAULT_OPTIONS, "serverSelectionTimeoutMS", 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.mark.parametrize(
    ("rest", "shown"),
    [
        ("h", "h"),
        ("ann:s3cret@a:1,[::1]:2/news", "a:1,[::1]:2/news"),
        ("ann:s3@cret@h/news?tls=true", "h/news"),
        ("h/news?appName=me@desk&tlsCertificateKeyFilePassword=s3cret", "h/news"),
        ("h/?tlsCertificateKeyFilePassword=p@s3cret", "h/"),
        ("h?tlsCertificateKeyFilePassword=s3cret", "h"),
        ("ann:12?s3=cret@h", None),
        ("ann:12/s3cret@h/news", None),
        ("ann:s3cret/news", None),
        ("h&tlsCertificateKeyFilePassword=s3cret", None),
    ],
)
def test_a_url_is_shown_as_its_hosts_and_database_or_not_at_all(rest, shown):
    assert public_url(f"mongodb://{rest}") == (f"mongodb://{shown}" if shown else HIDDEN)


@pytest.mark.parametrize(
    "rest",
    [
        "{}/news?appName=me@desk&tlsCertificateKeyFilePassword=s3cret",
        "{}/news?tlsCertificateKeyFilePassword=p@s3cret",
        "{}/news?tlsCertificateKeyFilePassword=p&s3cret",
        "{}/news&tlsCertificateKeyFilePassword=s3cret",
        "ann:p?s3cret@{}/news",
        "ann:p/s3cret@{}/news",
        "ann:p s3cret@{}/news",
    ],
)
async def test_no_error_quotes_a_secret(tmp_path, dead_host, rest):
    with pytest.raises(NewscrawlError) as caught:
        await open_store(settings_for(tmp_path, f"mongodb://{rest.format(dead_host)}"))
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


async def test_a_url_in_the_wrong_form_or_place_is_not_quoted(tmp_path):
    misplaced = Settings(data="mongodb://ann:s3cret@h/news?key=s3cret")
    for settings in (settings_for(tmp_path, "h/news?key=s3cret"), misplaced):
        with pytest.raises(NewscrawlError) as caught:
            await open_store(settings)
        assert "s3cret" not in str(caught.value)


async def test_options_before_an_at_sign_are_obeyed(mongo_url):
    backend = mongo.MongoBackend(f"{mongo_url}?serverSelectionTimeoutMS=30000&appName=me@desk")
    assert backend._client.options.server_selection_timeout == 30
    await backend.close()


async def test_an_archive_shows_no_options(tmp_path, mongo_url):
    await (await open_store(settings_for(tmp_path, mongo_url), create=True)).close()
    assert repr(open_archive(f"{mongo_url}?appName=me@desk")) == f"newscrawl.open({mongo_url!r})"


async def test_cookies_that_were_stored_do_not_leave(store, store_settings, tmp_path, monkeypatch):
    headers = {"content-type": "text/html", "set-cookie": "session=s3cret"}
    with monkeypatch.context() as patch:
        patch.setattr(contents, "_without_cookies", dict)  # as version 0.1.0 wrote them
        await store.put_pages([page(f"https://a.example/{n}", headers=headers) for n in (1, 2)])
    assert await write_pages(store.pages(ALL), tmp_path / "out.warc") == 2
    assert b"s3cret" not in (tmp_path / "out.warc").read_bytes()
    with open_archive(store_settings.store.url or store_settings.folder) as archive:
        assert [one.headers for one in archive.pages()] == [{"content-type": "text/html"}] * 2
