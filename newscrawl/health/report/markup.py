"""HTML that is built with `tag`, so that no text from a page or a site list can become markup."""

import base64
import hashlib
from collections.abc import Sequence
from html import escape
from importlib.resources import files

from newscrawl.errors import redact
from newscrawl.text import printable

NO_NETWORK = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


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


def document(title: str, body: Sequence[Markup], *in_head: Markup, script: str = "") -> str:
    """A whole page. `script` names a file beside this one."""
    policy = NO_NETWORK
    if script:
        code = asset(script)
        digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        policy, body = f"{policy}; script-src 'sha256-{digest}'", [*body, tag("script", code)]
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("title", title),
        tag("link", rel="icon", href="data:,"),
        tag("style", asset("report.css")),
        *in_head,
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', *body), lang='en')}\n"


def asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath(name).read_text("utf-8"))


def _escaped(text: str) -> str:
    return escape(printable(redact(text)))


def link(url: str | None, *children: str) -> Markup:
    """Only web addresses are linked: a `javascript:` one would run."""
    if url and url.startswith(("http://", "https://")):
        return tag("a", *children, href=url, rel="noreferrer")
    return tag("span", *children)
