"""One simulated news outlet: what it publishes, and when."""

import re
from dataclasses import replace
from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

from newscrawl.demo.model import SECTIONS, Route, Story, Style
from newscrawl.demo.writing import Writer, language


class Outlet:
    """Set `style` at any time for a redesign: published stories keep their addresses."""

    def __init__(self, name: str, origin: str, style: Style, seed: int = 0) -> None:
        self.name = name
        self.origin = origin
        self.style = style
        self.seed = f"{seed} {name}"
        self.masthead = Writer(style.language, self.seed).write("outlet")
        self.zone = language(style.language).zone
        self.stories: list[Story] = []  # oldest first
        self.pages: dict[str, tuple[Story, int]] = {}  # story and part, by path and query
        self.next_number = 48_210

    @property
    def url(self) -> str:
        return f"{self.origin}/"

    @property
    def host(self) -> str:
        return self.origin.partition("://")[2]

    def publish(self, count: int, start: float, end: float) -> list[Story]:
        """Publish stories at even steps from `start` to `end`, each to be found in some way."""
        batch: list[Story] = []
        for index in range(count):
            # A story that only another links to needs a next one, which must itself be listed.
            orphans = [story for story in batch[-1:] if story.route == "link"]
            story = self._write(start + (end - start) * (index + 1) / count)
            if orphans or (story.route == "link" and index == count - 1):
                story = replace(story, route="section")
            batch.append(self._add(replace(story, related=(*orphans, *story.related))))
        return batch

    def reprint(self, original: Story, at: float) -> Story:
        """Publish another outlet's story under a new headline, crediting an agency."""
        return self._add(
            replace(
                self._write(at),
                paragraphs=original.paragraphs,
                source=language(self.style.language).wire,
                route="section",
                reprint_of=original.url,
            )
        )

    def listed(self, section: str | None = None) -> list[Story]:
        """The stories that the outlet's own pages list, newest first."""
        return [
            story
            for story in reversed(self.stories)
            if story.route == "section" and section in (None, story.section)
        ]

    def _add(self, story: Story) -> Story:
        self.stories.append(story)
        for part in range(1, story.parts + 1):
            self.pages[story.part_target(part)] = story, part
        return story

    def _write(self, at: float) -> Story:
        number, style = self.next_number, self.style
        self.next_number += 1
        seed = f"{self.seed} {number}"
        random, writer = Random(f"plan {seed}"), Writer(style.language, seed)
        title = writer.write("title")
        published = datetime.fromtimestamp(at // 60 * 60, ZoneInfo(self.zone))
        section = random.choices(SECTIONS, weights=(4, 2, 1))[0]
        target = style.shape.format(
            when=published,
            number=number,
            section=section,
            slug="-".join(re.findall("[a-z]+", Writer("en", seed).write("title").lower())),
            token="".join(random.choices("abcdefghjkmnpqrstuvwxyz0123456789", k=12)),
        )
        routes: list[Route] = ["section" for _ in range(7)]
        routes += ["link"]
        routes += ["feed"] if style.feed else []
        routes += ["sitemap"] if style.sitemap else []
        parts = random.choice((1, 1, 1, 1, 1, 1, 2, 3)) if style.multi_page else 1
        earlier = self.listed()
        return Story(
            url=self.origin + target,
            site=self.name,
            title=title,
            published=published,
            source=self.masthead,
            authors=(writer.write("person"),),
            paragraphs=writer.paragraphs(random.randint(4, 6) + 3 * (parts - 1)),
            number=number,
            section=section,
            route=random.choice(routes),
            parts=parts,
            related=tuple(random.sample(earlier, min(len(earlier), 1))),
        )
