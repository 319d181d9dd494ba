"""A site's own rules for its fields: XPath, CSS or a regular expression."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from lxml import etree

from newscrawl.dates.parse import parse_published
from newscrawl.extraction.document import Document
from newscrawl.extraction.fields.authors import clean_names
from newscrawl.extraction.fields.tags import split_tags
from newscrawl.extraction.render import paragraphs_of
from newscrawl.records import Article, Extra
from newscrawl.settings import Rule
from newscrawl.sites.scope import in_channel
from newscrawl.sites.site import Template
from newscrawl.sites.values import compile_selector
from newscrawl.urls.clean import clean_url

_MOST_MATCHES = 10_000
_MOST_DATES = 20
_ONE_LINE_FIELDS = frozenset({"title", "source", "language", "description", "section"})
_FIELDS = _ONE_LINE_FIELDS | {"body", "published", "authors", "image", "tags"}
# Elements whose value is an attribute and not their text.
_VALUE_ATTRIBUTES = {"meta": "content", "img": "src", "link": "href", "input": "value"}


class Applied(NamedTuple):
    article: Article
    hits: list[str]  # fields whose rule found something
    misses: list[str]  # less the optional ones
    html: list[str]  # of the body's matches


def template_for(url: str, templates: Sequence[Template]) -> Template | None:
    """Choose the template whose channel is the longest prefix of the address."""

    def specificity(template: Template) -> tuple[int, bool]:
        host, _, prefix = template.channel.partition("/")
        return len(prefix) + bool(template.channel), bool(host)

    matching = (template for template in templates if in_channel(url, template.channel))
    return max(matching, key=specificity, default=None)


def apply_template(
    template: Template,
    document: Document,
    article: Article,
    fetched: float | None,
    timezone: str | None,
) -> Applied:
    """Overrule the generic reading."""
    matcher = _Matcher(document)
    found: dict[str, Any] = {}
    for name, rule in template.rules.items():
        if name == "published":
            dates = (
                parse_published(text, fetched=fetched, timezone=timezone, language=article.language)
                for text in islice(matcher.values(rule, prefer="datetime"), _MOST_DATES)
            )
            found[name] = next(filter(None, dates), None)
        else:
            found[name] = _value(name, rule, matcher.values(rule), article.url)

    fields = {name: value for name, value in found.items() if value and name in _FIELDS}
    if "published" in fields:
        fields["published_from"] = "template"
    html = []
    if "body" in fields:
        html = matcher.html(template.rules["body"])
        title = fields.get("title", article.title)
        fields |= {"body": fields["body"].removeprefix(f"{title}\n\n"), "is_article": True}
    extra = {name: value for name, value in found.items() if name not in _FIELDS}
    hits = [name for name, value in found.items() if value]
    misses = [name for name, value in found.items() if not (value or template.rules[name].optional)]
    return Applied(replace(article, extra=extra, **fields), hits, misses, html)


def _value(name: str, rule: Rule, texts: Iterator[str], url: str | None) -> Extra:
    """The body, authors and tags take every match. Any other field takes the first, or `all`."""
    if name == "body":
        return "\n\n".join(texts)
    if name == "authors":
        lines = (line for text in texts for line in text.split("\n\n"))
        return list(dict.fromkeys(name for line in lines for name in clean_names(line) or [line]))
    if name == "tags":
        return split_tags(line for text in texts for line in text.split("\n\n"))
    if rule.all and name not in _FIELDS:
        return list(texts)
    text = " ".join(texts) if rule.all else next(texts, None)
    if text and name == "image":
        return clean_url(text, url) or text
    return " ".join(text.split()) if text and name in _ONE_LINE_FIELDS else text


class _Matcher:
    """Applies rules to one page."""

    def __init__(self, document: Document) -> None:
        self._document = document

    def values(self, rule: Rule, *, prefer: str | None = None) -> Iterator[str]:
        """Yield the text of each match that has any, with a blank line between paragraphs.

        `prefer` names an attribute that is tried before an element's text.
        """
        texts: Iterator[str]
        if rule.regex is not None:
            texts = map(_text_of_markup, self._search(rule.regex))
        else:
            texts = self._select(rule, prefer)
        return islice(filter(None, texts), _MOST_MATCHES)

    def html(self, rule: Rule) -> list[str]:
        if rule.regex is not None:
            return list(islice(self._search(rule.regex), _MOST_MATCHES))
        found = islice(self._outermost(rule), _MOST_MATCHES)
        return [_markup_of(item) for item in found if isinstance(item, etree._Element)]

    def _search(self, pattern: str) -> Iterator[str]:
        for match in re.finditer(pattern, self._document.html):
            yield next(filter(None, match.groups()), "") if match.re.groups else match[0]

    def _select(self, rule: Rule, prefer: str | None) -> Iterator[str]:
        for item in self._outermost(rule):
            if not isinstance(item, etree._Element):
                yield " ".join(_spell(item).split())
            else:
                if prefer:
                    yield (item.get(prefer) or "").strip()
                yield _text_of_element(item)

    def _outermost(self, rule: Rule) -> Iterator[object]:
        found = _evaluate(rule, self._as_written) or _evaluate(rule, self._as_in_a_browser)
        elements = {item for item in found if isinstance(item, etree._Element)}
        for item in found:
            if not isinstance(item, etree._Element) or elements.isdisjoint(item.iterancestors()):
                yield item

    @cached_property
    def _as_written(self) -> etree._Element | None:
        return _parse(self._document.html.encode())

    @cached_property
    def _as_in_a_browser(self) -> etree._Element | None:
        """Paths copied from a browser's inspector name repairs, such as an implied <tbody>."""
        return _parse((self._document.tree.html or "").encode())


def _parse(html: bytes) -> etree._Element | None:
    return etree.fromstring(html, etree.HTMLParser(encoding="utf-8", huge_tree=True))


def _evaluate(rule: Rule, root: etree._Element | None) -> list[object]:
    if root is None:
        return []
    try:
        result = compile_selector(rule)(root)
    except (etree.XPathError, re.error):  # some faults show only on a page that reaches them
        return []
    if isinstance(result, list):
        return result
    return [] if result == "" else [result]


def _spell(value: object) -> str:
    """Write an XPath string, number or truth value as XPath's own string() does."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    return str(value)


def _text_of_element(element: etree._Element) -> str:
    if element.tag in _VALUE_ATTRIBUTES:
        return (element.get(_VALUE_ATTRIBUTES[str(element.tag)]) or "").strip()
    if len(element) == 0 and element.tag != "pre":
        return " ".join((element.text or "").split())
    return _text_of_markup(_markup_of(element))


def _markup_of(element: etree._Element) -> str:
    markup = etree.tostring(element, encoding="unicode", method="html", with_tail=False)
    in_table = element.tag in ("tbody", "thead", "tr", "td", "th")
    return f"<table>{markup}</table>" if in_table else markup


def _text_of_markup(markup: str) -> str:
    if "<" not in markup and "&" not in markup:
        return " ".join(markup.split())
    return "\n\n".join(paragraphs_of(Document(f"<body>{markup}").blocks))
