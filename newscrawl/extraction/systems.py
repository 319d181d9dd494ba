"""What a publishing system's own markup calls a page, on every site that runs it."""

import re
from enum import Enum, auto


class Declared(Enum):
    POST = auto()
    STATIC = auto()
    LISTING = auto()
    APPENDAGE = auto()  # a post's attachment, or a page of its comments
    ERROR = auto()


# Classes or the id of <body>, from WordPress, Drupal, Ghost and Joomla. The first that fits counts.
_BODY_NAMES = {
    Declared.ERROR: "error404, error-page, maintenance-page",
    Declared.APPENDAGE: "single-attachment, attachment attachmentid-",
    Declared.POST: "single-post, post-template, page-node-type-article, node-type-article",
    Declared.LISTING: "archive category-, archive tag-, archive author-, archive date"
    ", archive term-, archive post-type-archive, home blog, blog paged, search search-results"
    ", search search-no-results, path-taxonomy, page-taxonomy-term, home-template, tag-template"
    ", author-template, com_content view-category, com_content view-featured",
    Declared.STATIC: "page page-id-, page-node-type-page, node-type-page, page-template"
    ", single-product",
}
_RULES = [
    (declared, frozenset(names.split()))
    for declared, choices in _BODY_NAMES.items()
    for names in choices.split(",")
]
_NUMBER = re.compile(r"(?<=-)\d+\b")
_COMMENT_PAGE = re.compile(r"/comment-page-\d+/?(?:$|\?)|[?&](?:cpage|replytocom)=\d")
PASSWORD_FORM = "post-password-form"


def declared_type(body_names: str, url: str | None) -> Declared | None:
    if url and _COMMENT_PAGE.search(url):
        return Declared.APPENDAGE
    names = set(_NUMBER.sub("", body_names[:2000].lower()).split())
    return next((declared for declared, wanted in _RULES if wanted <= names), None)
