"""The section of the site that a story is filed under."""

import re
from collections.abc import Iterator

from newscrawl.extraction.fields.outlets import SiteNames, letters
from newscrawl.extraction.structured_data import StructuredData

_LONGEST_NAME = 60
_LONGEST_STEP = 30
_METAS = ("section", "parsely-section", "articlesection", "columnname")
# What publishing systems call a kind of page, or a story that is filed nowhere.
_NO_SECTION = re.compile(
    r"tags?|topics?|categor(?:y|ies)|sections?|articles?|artikel|posts?|stor(?:y|ies)|details?|all"
    r"|archives?|archiv|home(?: ?page)?|startseite|accueil|inicio|front.?page|index|default|null"
    r"|none|undefined|uncategori[sz]ed|unkategorisiert|non classé|sin categoría|sem categoria"
    r"|allgemein|geen categorie|bez kategorii|okategoriserade|tak berkategori|미분류"
    r"|senza categoria|без рубрики|未分[类類]|首页|正文|[\W\d]*|.*://.*|\w+_\w+_\w+",
    re.IGNORECASE,
)
_BETWEEN_SECTIONS = re.compile(
    r",(?! [^,]*(?:&| and | und )[^,]*$)"
)  # but "Food, Drink & Travel" is one


def section_of(
    data: StructuredData, site: SiteNames, title: str | None, authors: list[str]
) -> str | None:
    others = set(map(letters, (title or "", *authors)))
    for name in _names(data):
        is_section = len(name) <= _LONGEST_NAME and not _NO_SECTION.fullmatch(name)
        if is_section and letters(name) not in others and not site.is_named(name):
            return name
    return None


def _names(data: StructuredData) -> Iterator[str]:
    stated = data.texts(data.metas.get("article:section"))
    stated += data.texts([story.get("articleSection") for story in data.stories])
    for names in (*stated, data.meta(*_METAS) or ""):
        yield from (name.strip(" /") for name in _BETWEEN_SECTIONS.split(names))
    yield from reversed(_breadcrumbs(data))


def _breadcrumbs(data: StructuredData) -> list[str]:
    """The steps of the trail from the front page to the story."""
    trails = data.of_type("BreadcrumbList")
    steps = trails[0].get("itemListElement") if trails else None
    return [
        name
        for step in (steps[1:10] if isinstance(steps, list) else ())
        if isinstance(step, dict)
        for name in data.texts(step.get("name") or step.get("item"))[:1]
        if len(name) < _LONGEST_STEP
    ]
