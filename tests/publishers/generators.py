"""Static site generators in their own themes. Every change builds the whole site anew."""

import json
import os
import shutil
from abc import abstractmethod
from datetime import datetime
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

from tests.publishers.newsroom import Story
from tests.publishers.programs import installed, run
from tests.publishers.servers import Files, serving
from tests.publishers.site import Site


def markdown(story: Story) -> str:
    picture = f"![{story.caption}](/images/{story.number}.png)\n\n" if story.caption else ""
    return picture + "\n\n".join(story.paragraphs)


def yaml(**fields: object) -> str:
    return "".join(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in fields.items())


def front_matter(**fields: object) -> str:
    return f"---\n{yaml(**fields)}---\n"


class Generated(Site):
    # For each style: the generator's own setting, and the path that it gives a story.
    styles: ClassVar[dict[str, tuple[str, str]]]

    @property
    def source(self) -> Path:
        return self.folder / "source"

    @property
    def public(self) -> Path:
        return self.folder / "public"

    def serve(self):
        return serving(self.port, Files, directory=self.public, log=self.log, clock=self.clock)

    def build(self) -> dict[Story, list[str]]:
        for folder in (self.source, self.public):
            shutil.rmtree(folder, ignore_errors=True)
        setting, pattern = self.styles[self.permalinks]
        self.generate(setting)
        built = self.clock.now().timestamp()
        for file in self.public.rglob("*"):
            os.utime(file, (built, built))
        addresses = {}
        for story in self.stories:
            path = pattern.format(
                day=story.published, slug=story.slug, section=story.section.lower()
            )
            assert (self.public / path).exists(), f"{self.plan.name} has no {path}"
            addresses[story] = [f"{self.origin}/{quote(path)}"]
        return addresses

    def write(self, name: str, text: str, modified: datetime | None = None) -> None:
        file = self.source / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
        moment = (modified or self.stories[0].published).timestamp()
        os.utime(file, (moment, moment))

    def run(self, *command: object) -> None:
        environment = os.environ | {"TZ": self.plan.zone, "LC_ALL": "C.UTF-8"}
        run(*self.clock.prefix, *command, cwd=self.source, env=environment)

    @abstractmethod
    def generate(self, permalinks: str) -> None:
        """Write the sources, and build them into `public`."""


class Jekyll(Generated):
    styles: ClassVar = {
        "date": ("date", "{section}/{day:%Y/%m/%d}/{slug}.html"),
        "pretty": ("pretty", "{section}/{day:%Y/%m/%d}/{slug}/"),
        "post name": ("/:title/", "{slug}/"),
    }
    # Minima 2 has no paged front page, so this is its list of posts with jekyll-paginate's links.
    front_page = """
        <ul class="post-list">{% for post in POSTS %}
          <li><span class="post-meta">{{ post.date | date: "%b %-d, %Y" }}</span>
          <h3><a class="post-link" href="{{ post.url | relative_url }}">{{ post.title }}</a></h3></li>
        {% endfor %}</ul>
        {% if paginator.previous_page %}<a href="{{ paginator.previous_page_path }}">Newer</a>{% endif %}
        {% if paginator.next_page %}<a href="{{ paginator.next_page_path }}">Older</a>{% endif %}
    """  # noqa: E501

    def generate(self, permalinks: str) -> None:
        installed("jekyll")
        plan, newsroom = self.plan, self.newsroom
        plugins = ["jekyll-feed", "jekyll-seo-tag"] + ["jekyll-sitemap"] * plan.sitemap
        paging = {"paginate": 10} if plan.paged else {}
        config = yaml(
            title=newsroom.name,
            url=self.origin,
            lang=plan.language,
            timezone=plan.zone,
            theme="minima",
            permalink=permalinks,
            plugins=plugins + ["jekyll-paginate"] * plan.paged,
            **paging,
        )
        self.write("_config.yml", config)
        posts = "paginator.posts" if plan.paged else "site.posts limit: 10"
        listing = self.front_page.replace("POSTS", posts)
        self.write("index.html", front_matter(layout="default") + listing)
        for page in newsroom.pages:
            head = front_matter(layout="page", title=page.title, permalink=f"/{page.slug}/")
            self.write(f"{page.slug}.md", head + "\n\n".join(page.paragraphs))
        for story in self.stories:
            head = front_matter(
                layout="post",
                title=story.title,
                date=f"{story.published:%F %T %z}",
                author=story.authors[0],
                categories=[story.section],
                tags=story.tags,
            )
            name = f"_posts/{story.published:%F}-{story.slug}.md"
            self.write(name, head + markdown(story), story.modified)
        self.run("jekyll", "build", "--destination", self.public)


class Pelican(Generated):
    styles: ClassVar = {
        "post name": ("{slug}.html", "{slug}.html"),
        "month and name": ("posts/{date:%Y/%m}/{slug}.html", "posts/{day:%Y/%m}/{slug}.html"),
    }

    def generate(self, permalinks: str) -> None:
        plan, newsroom = self.plan, self.newsroom
        settings = {
            "SITENAME": newsroom.name,
            "SITEURL": self.origin,
            "TIMEZONE": plan.zone,
            "DEFAULT_LANG": plan.language,
            "DEFAULT_PAGINATION": 10,
            "FEED_MAX_ITEMS": 20,
            "ARTICLE_URL": permalinks,
            "ARTICLE_SAVE_AS": permalinks,
        }
        self.write("pelicanconf.py", "".join(f"{k} = {v!r}\n" for k, v in settings.items()))
        for page in newsroom.pages:
            head = f"Title: {page.title}\nSlug: {page.slug}\n\n"
            self.write(f"content/pages/{page.slug}.md", head + "\n\n".join(page.paragraphs))
        for story in self.stories:
            fields = {
                "Title": story.title,
                "Slug": story.slug,
                "Date": f"{story.published:%F %T}",
                "Authors": "; ".join(story.authors),
                "Category": story.section,
                "Tags": ", ".join(story.tags),
            }
            head = "".join(f"{name}: {value}\n" for name, value in fields.items())
            self.write(f"content/{story.number}.md", f"{head}\n{markdown(story)}", story.modified)
        python = installed("pelican") / "bin" / "python"
        self.run(python, "-m", "pelican", "content", "--output", self.public, "--fatal", "errors")


class Hexo(Generated):
    states_offset = False  # its pages and its feed give times in UTC
    styles: ClassVar = {
        "day and name": (":year/:month/:day/:title/", "{day:%Y/%m/%d}/{slug}/"),
        "post name": ("posts/:title/", "posts/{slug}/"),
    }

    def generate(self, permalinks: str) -> None:
        plan, newsroom, hexo = self.plan, self.newsroom, installed("hexo")
        author = newsroom.staff[0]  # the theme names only the site's author
        config = yaml(
            title=newsroom.name,
            author=author,
            url=self.origin,
            language={"zh": "zh-CN"}.get(plan.language, plan.language),
            timezone=plan.zone,
            permalink=permalinks,
            theme="landscape",
            public_dir=os.path.relpath(self.public, self.source),
        )
        self.write("_config.yml", config)
        menu = {"Home": "/", "Archives": "/archives"}
        menu |= {page.title: f"/{page.slug}/" for page in newsroom.pages}
        self.write("_config.landscape.yml", yaml(menu=menu))
        package = json.loads((hexo / "package.json").read_text()) | {"hexo": {}}
        if not plan.sitemap:
            del package["dependencies"]["hexo-generator-sitemap"]
        self.write("package.json", json.dumps(package))
        (self.source / "node_modules").symlink_to(hexo / "node_modules")
        for page in newsroom.pages:
            head = front_matter(title=page.title, date=f"{self.stories[0].published:%F %T}")
            self.write(f"source/{page.slug}/index.md", head + "\n\n".join(page.paragraphs))
        for story in self.stories:
            story.authors = [author]
            head = front_matter(
                title=story.title,
                date=f"{story.published:%F %T}",
                categories=[story.section],
                tags=story.tags,
            )
            self.write(f"source/_posts/{story.slug}.md", head + markdown(story), story.modified)
        self.run("node", hexo / "node_modules" / "hexo" / "bin" / "hexo", "generate", "--bail")
