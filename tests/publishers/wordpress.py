"""Debian's WordPress on PHP's own server. Each site has a MariaDB server of its own."""

import getpass
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.publishers.newsroom import KINDS, Story
from tests.publishers.programs import installed, listening, run, running
from tests.publishers.site import Site

PHP = Path(__file__).with_name("php")
LOCALES = {"en": "en_US", "de": "de_DE", "fr": "fr_FR", "ru": "ru_RU", "zh": "zh_CN"}
PERMALINKS = {
    "plain": "",
    "day and name": "/%year%/%monthnum%/%day%/%postname%/",
    "month and name": "/%year%/%monthnum%/%postname%/",
    "numeric": "/archives/%post_id%",
    "post name": "/%postname%/",
    "section and name": "/%category%/%postname%/",
}


@contextmanager
def mariadb() -> Iterator[Path]:
    """A server with no network and no accounts, in a private folder. Gives its socket."""
    with TemporaryDirectory(prefix="mariadb-") as name:
        folder = Path(name)
        (folder / "data" / "wordpress").mkdir(parents=True)
        socket = folder / "socket"
        options = (
            f"--no-defaults --user={getpass.getuser()} --skip-networking --skip-grant-tables "
            "--innodb-buffer-pool-size=32M --innodb-log-file-size=8M "
            "--innodb-flush-log-at-trx-commit=0 --debug-no-sync"
        )
        command = ["/usr/sbin/mariadbd", *options.split(), f"--datadir={folder / 'data'}"]
        with running([*command, f"--socket={socket}"], folder / "log", socket.exists):
            yield socket


def blocks(paragraphs: list[str], per_page: int = 0) -> str:
    """As the block editor saves them."""
    parts = []
    for position, text in enumerate(paragraphs):
        if per_page and position and position % per_page == 0:
            parts.append("<!-- wp:nextpage -->\n<!--nextpage-->\n<!-- /wp:nextpage -->")
        parts.append(f"<!-- wp:paragraph -->\n<p>{text}</p>\n<!-- /wp:paragraph -->")
    return "\n\n".join(parts)


class WordPress(Site):
    kinds = frozenset(KINDS)

    def __enter__(self) -> Site:
        self.core = installed("wordpress")
        self.ids: dict[Story, int] = {}
        self.saved: dict[Story, datetime] = {}
        with ExitStack() as stack:
            self.socket = stack.enter_context(mariadb())
            super().__enter__()
            stack.callback(super().__exit__)
            self._install()
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def serve(self):
        php = [*self.clock.prefix, "php", "-S", f"127.0.0.1:{self.port}", "-t", self.core]
        log, ready = self.folder / "php.log", partial(listening, self.port)
        return running([*php, PHP / "router.php"], log, ready, self._environment())

    def build(self) -> dict[Story, list[str]]:
        stories = self.newsroom.stories
        changed = [story for story in stories if self.saved.get(story) != story.modified]
        answer = self._call(
            "publish",
            permalinks=PERMALINKS[self.permalinks],
            posts=[self._post(story) for story in changed],
        )
        self.ids.update(zip(changed, answer["ids"], strict=True))
        self.saved.update((story, story.modified) for story in changed)
        return {
            story: [answer["permalinks"][str(number)], f"{self.origin}/?p={number}"]
            for story, number in self.ids.items()
            if str(number) in answer["permalinks"]
        }

    def update(self, story: Story, **fields: str) -> None:
        self._call("update", ID=self.ids[story], **fields)

    def comment(self, story: Story, text: str) -> None:
        self._call("comment", id=self.ids[story], text=text)

    def switch_theme(self, theme: str) -> None:
        self._call("change_theme", theme=theme)

    def _install(self) -> None:
        content = self.folder / "wp-content"
        content.mkdir()
        for name in ("themes", "languages"):
            (content / name).symlink_to(self.core / "wp-content" / name)
        newsroom = self.newsroom
        self._call("install", name=newsroom.name, theme=self.plan.theme, zone=self.plan.zone)
        self._call(
            "furnish",
            staff=newsroom.staff,
            sections=newsroom.sections,
            pages=[
                {"slug": page.slug, "title": page.title, "content": blocks(page.paragraphs)}
                for page in newsroom.pages
            ],
        )

    def _post(self, story: Story) -> dict[str, object]:
        return {
            "id": self.ids.get(story),
            "title": story.title,
            "slug": story.slug,
            "date": f"{story.published:%F %T}",
            "date_gmt": f"{story.published.astimezone(UTC):%F %T}",
            "author": self.newsroom.staff.index(story.authors[0]),
            "section": story.section,
            "tags": story.tags,
            "content": blocks(story.paragraphs, 3 if story.kind == "multi-page" else 0),
            "password": "members" if story.kind == "protected" else "",
            "sticky": story.sticky,
            "caption": story.caption,
            "comments": [vars(comment) for comment in story.comments],
        }

    def _environment(self) -> dict[str, str]:
        return os.environ | {
            "WORDPRESS_CONFIG": str(PHP / "config.php"),
            "WORDPRESS_CORE": str(self.core),
            "WORDPRESS_FOLDER": str(self.folder),
            "WORDPRESS_SOCKET": str(self.socket),
            "WORDPRESS_ORIGIN": self.origin,
            "WORDPRESS_LOCALE": LOCALES.get(self.plan.language, self.plan.language),
            "WORDPRESS_SITEMAP": "1" if self.plan.sitemap else "",
        }

    def _call(self, action: str, **order: object):
        options = {"stdin": json.dumps(order), "env": self._environment()}
        return json.loads(run(*self.clock.prefix, "php", PHP / "editor.php", action, **options))
