"""What a site has published, and how it was edited: the truth that an export is held against."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import cycle
from random import Random
from zoneinfo import ZoneInfo

from tests.publishers.writing import Writer, grammar

# Every site has each kind among any twelve stories in a row.
KINDS = (
    *("plain", "brief", "picture", "multi-page", "discussed", "plain"),
    *("discussed brief", "plain", "picture", "protected", "plain", "plain"),
)


@dataclass
class Comment:
    author: str
    text: str


@dataclass(eq=False)
class Story:
    number: int
    kind: str
    title: str
    slug: str
    published: datetime
    modified: datetime
    authors: list[str]
    section: str
    tags: list[str]
    paragraphs: list[str]
    caption: str = ""
    comments: list[Comment] = field(default_factory=list)
    sticky: bool = False
    url: str = ""
    addresses: set[str] = field(default_factory=set)  # every one that it has had
    former_times: list[datetime] = field(default_factory=list)
    edits: list[str] = field(default_factory=list)


@dataclass
class Page:
    slug: str
    title: str
    paragraphs: list[str]


def slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower())[:7])


class Newsroom:
    def __init__(self, language: str, zone: str, kinds: set[str], seed: str) -> None:
        self.language = language
        self.zone = ZoneInfo(zone)
        self.random = Random(seed)
        self.kinds = cycle(kind if kind in kinds else "plain" for kind in KINDS)
        self.stories: list[Story] = []
        writer = self._writer()
        self.name = writer.write("outlet")
        self.staff = sorted({writer.write("person") for _ in range(5)})
        self.sections = grammar(language)["section"]
        self.pages = [
            Page(name, title, [writer.paragraph("about") for _ in range(length)])
            for name, title, length in zip(
                ("about", "contact", "standards"),
                grammar(language)["pages"],
                (3, 1, 12),
                strict=True,
            )
        ]

    def write(self, count: int, start: datetime, end: datetime) -> list[Story]:
        """That many stories that anyone can read, and the protected ones among them."""
        stories = []
        for time in sorted(self._moment(start, end) for _ in range(count)):
            while (story := self._story(time)).kind == "protected":
                pass
            stories.append(story)
        return stories

    def rename(self, story: Story, now: datetime) -> None:
        story.slug = slug(self._new_title(self._writer()))
        self._edited(story, "renamed", now)

    def redate(self, story: Story, now: datetime) -> None:
        story.former_times.append(story.published)
        story.published = self._moment(now - timedelta(hours=12), now)
        self._edited(story, "re-dated", now)

    def refile(self, story: Story, now: datetime) -> None:
        story.section = self.random.choice([s for s in self.sections if s != story.section])
        self._edited(story, "moved to another section", now)

    def _edited(self, story: Story, edit: str, now: datetime) -> None:
        story.modified = now
        story.edits.append(edit)

    def _writer(self) -> Writer:
        return Writer(self.language, self.random)

    def _moment(self, start: datetime, end: datetime) -> datetime:
        """Never in the hours at which clocks change, when a local time can be ambiguous."""
        while True:
            moment = (start + (end - start) * self.random.random()).astimezone(self.zone)
            if moment.hour not in (1, 2, 3):
                return moment.replace(microsecond=0)

    def _new_title(self, writer: Writer) -> str:
        taken = {name for story in self.stories for name in (story.slug, slug(story.title))}
        while slug(title := writer.write("title")) in taken:
            pass
        return title

    def _story(self, time: datetime) -> Story:
        writer, kind = self._writer(), next(self.kinds)
        title = self._new_title(writer)
        if "brief" in kind:
            paragraphs = [writer.paragraph(sentences=2)]
        else:
            length = 9 if kind == "multi-page" else self.random.randint(3, 9)
            paragraphs = [writer.paragraph(sentences=2)]
            paragraphs += [writer.paragraph() for _ in range(length - 1)]
        story = Story(
            number=len(self.stories) + 1,
            kind=kind,
            title=title,
            slug=slug(title),
            published=time,
            modified=time,
            authors=[self.random.choice(self.staff)],
            section=self.random.choice(self.sections),
            tags=[writer.write("works"), writer.write("matter")],
            paragraphs=paragraphs,
        )
        if kind == "picture":
            story.caption = writer.write("caption")
        if "discussed" in kind:
            story.comments = [
                Comment(writer.write("person"), writer.paragraph("comment"))
                for _ in range(self.random.randint(3, 12))
            ]
        self.stories.append(story)
        return story
