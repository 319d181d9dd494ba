"""HTML that is built with `tag`, so that no text from a page or a site list can become markup."""

from html import escape

from newscrawl.errors import redact
from newscrawl.text import printable


class Markup(str):
    """Finished HTML. Any other string is escaped where it is used."""

    __slots__ = ()


def tag(name: str, /, *children: str, **attributes: str | float | None) -> Markup:
    """`class_` gives `class`, and `aria_label` gives `aria-label`. None leaves one out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    content = "".join(c if isinstance(c, Markup) else _escaped(c) for c in children)
    closing = "" if name in ("meta", "link", "input") else f"</{name}>"
    return Markup(f"<{name}{written}>{content}{closing}")


def _escaped(text: str) -> str:
    return escape(printable(redact(text)))


def link(url: str | None, *children: str) -> Markup:
    """Only web addresses are linked: a `javascript:` one would run."""
    if url and url.startswith(("http://", "https://")):
        return tag("a", *children, href=url, rel="noreferrer")
    return tag("span", *children)
