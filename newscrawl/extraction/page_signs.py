"""What a page's markup, heading and wording say of its kind. page_signs.toml has the words.

These are signs, not verdicts: page_type.py weighs them, and so does a downloader's precheck.
"""

import re
from collections.abc import Iterable
from enum import Enum, auto

from newscrawl.dates.parse import find_dates
from newscrawl.text import any_of, width, word_lists
from newscrawl.urls import words


class Declared(Enum):
    POST = auto()
    STATIC = auto()
    LISTING = auto()
    ATTACHMENT = auto()  # of a post, or a page of its comments
    ERROR = auto()


PASSWORD_FORM = "post-password-form"
_LONGEST_NAME = 70
_LONGEST_DATE = 32
_LONGEST_READ = 600  # of one paragraph
_MOST_PARAGRAPHS = 60


def _searched(patterns: Iterable[str]) -> re.Pattern[str]:
    """A search is several times faster if it tests for the start of a word only once."""
    patterns = list(patterns)
    words = "|".join(one[2:] for one in patterns if one.startswith(r"\b"))
    others = (one for one in patterns if not one.startswith(r"\b"))
    return any_of([rf"\b(?:{words})", *others] if words else others)


_WORDS = word_lists(__file__)
_CLASSES = [
    (Declared[kind.upper()], frozenset(names.split()))
    for kind, choices in _WORDS["classes"].items()
    for names in choices
]
_DATING_GENERATOR = any_of(_WORDS["dating_generators"])
# Patterns for the start of a text are kept apart, so that they are tried only there.
_DIAGNOSTIC_START = any_of(one for one in _WORDS["diagnostics"] if "^" in one[:5])
_DIAGNOSTIC = _searched(one for one in _WORDS["diagnostics"] if "^" not in one[:5])
_STATIC = any_of(_WORDS["headings"]["static"])
_LISTING = any_of(_WORDS["headings"]["listing"])
_ERROR = re.compile(
    r"(?:(?:oops|sorry|error|fehler|erreur|ошибка|http)\W*)*(?:[45]\d\d\W*)?"
    rf"(?:|{'|'.join(_WORDS['headings']['error'])})(?:\W*(?:error )?[45]\d\d)?\W*"
)
_MACHINE = _searched(_WORDS["phrases"]["machine"])
_TROUBLE = _searched(_WORDS["phrases"]["trouble"])
_ITSELF = _searched(_WORDS["phrases"]["itself"])
_APOLOGY = _searched(_WORDS["phrases"]["apology"])
_COME_BACK = _searched(_WORDS["phrases"]["come_back"])
_PASSWORD = any_of(_WORDS["phrases"]["password"])
_ABOUT_THE_SITE = _searched(_WORDS["phrases"]["about_the_site"])
_ID_IN_CLASS = re.compile(r"(?<=-)\d+\b")
_COMMENT_PAGE = re.compile(r"/comment-page-\d+/?(?:$|\?)|[?&](?:cpage|replytocom)=\d")
_PHP_WARNING = re.compile(r"[A-Z][\w ]{5,20}: .{1,600} in \S+ on line \d+")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


def declared_type(body_names: str, url: str | None) -> Declared | None:
    """What a publishing system's own markup calls the page."""
    if url and _COMMENT_PAGE.search(url):
        return Declared.ATTACHMENT
    names = set(_ID_IN_CLASS.sub("", body_names[:2000].lower()).split())
    return next((declared for declared, wanted in _CLASSES if wanted <= names), None)


def dates_every_post(generator: str) -> bool:
    return bool(_DATING_GENERATOR.match(generator.lower()))


def mentions_password(text: str) -> bool:
    return bool(_PASSWORD.search(text.lower()))


def mentions_of_the_site(text: str) -> int:
    """In how many ways a text speaks of the site itself."""
    return len(set(_ABOUT_THE_SITE.findall(text.lower())))


def names_static_page(title: str, outlet: str) -> bool:
    """About, contact, privacy, terms and the like."""
    name = title.lower().strip(" .!?:")
    if not name or len(name) > _LONGEST_NAME:
        return False
    if outlet and name != outlet.lower():
        name = name.replace(outlet.lower(), "").strip(" -–—|:·") or name
    telling = set(re.findall(r"\w+", name)) - words.CONNECTING
    if telling and telling <= words.SERVICE and not telling <= words.SERVICE_OR_SECTION:
        return True
    short = len(name) < 26 and not name.endswith(("声明", "协议"))  # statements and pacts are news
    return bool(_STATIC.fullmatch(name) or (short and words.SERVICE_ANCHOR.fullmatch(name)))


def names_listing(title: str) -> bool:
    """A tag, a search, an archive, or a calendar's day."""
    if len(title) > 2 * _LONGEST_NAME:
        return False
    if _LISTING.fullmatch(title.lower()):
        return True
    if len(title) > _LONGEST_DATE:
        return False
    # A month's name and a year become a date once they have a day.
    dated = next(find_dates(title), None) or next(find_dates(f"1 {title}"), None)
    return dated is not None and len(title) - (dated.end - dated.start) < 3


def names_error(title: str) -> bool:
    return 0 < len(title) <= _LONGEST_NAME and bool(_ERROR.fullmatch(title.lower()))


def is_diagnostic(text: str) -> bool:
    """Whether a text is a program's report of its own failure, such as a stack trace."""
    text = text[:_LONGEST_READ]
    return bool(_DIAGNOSTIC_START.match(text) or _DIAGNOSTIC.search(text))


def is_php_warning(text: str) -> bool:
    """PHP prints these wherever it happens to be in a page, and goes on."""
    return text[-1:].isdigit() and bool(_PHP_WARNING.fullmatch(text))


def is_error_message(paragraphs: Iterable[str]) -> bool:
    """Whether most of a text is something that no report says in its own voice."""
    texts = list(paragraphs)[:_MOST_PARAGRAPHS]
    balance, unread = 0, sum(map(width, texts))
    for text in texts:
        if balance + unread <= 0:
            return False
        unread -= width(text)
        if is_diagnostic(text):
            balance += width(text)
            continue
        sentences = _sentences(text)
        notices = list(map(_is_notice, sentences))
        for sentence, is_notice in zip(sentences, notices, strict=True):
            is_part = is_notice or (any(notices) and tells_of_failure(sentence))
            balance += width(sentence) if is_part else -width(sentence)
    return balance > 0


def has_notice(text: str) -> bool:
    """Whether any sentence is the site's own word to the reader that something is wrong."""
    return is_diagnostic(text) or any(map(_is_notice, _sentences(text)))


def tells_of_failure(text: str) -> bool:
    """Whether a text says that a site, a page or a server is in trouble, as a story also may."""
    sentences = _sentences(text)
    if not any(map(_TROUBLE.search, sentences)):
        return False
    return any(_MACHINE.search(sentence) or _is_notice(sentence) for sentence in sentences)


def is_unrelated(text: str) -> bool:
    """Whether several sentences say nothing of sites, servers or trouble."""
    sentences = _sentences(text)
    return len(sentences) > 1 and not any(
        _MACHINE.search(one) or _TROUBLE.search(one) or _is_notice(one) for one in sentences
    )


def _is_notice(sentence: str) -> bool:
    if names_error(sentence) or _COME_BACK.search(sentence) or _APOLOGY.search(sentence):
        return True
    return bool(_ITSELF.search(sentence) and _TROUBLE.search(sentence))


def _sentences(text: str) -> list[str]:
    return [
        sentence for sentence in _SENTENCE_BREAK.split(text[:_LONGEST_READ].lower()) if sentence
    ]
