"""Word queries, such as `(ferry OR "harbour bus") strik* NOT football`."""

import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable

from newscrawl.errors import UsageError

Matcher = Callable[[str], bool]

MOST_NESTING = 50

_QUOTES = '"“”„＂'
_TOKEN = re.compile(
    rf"""[()] | (?P<minus>-)(?=[^\W\d]|[({_QUOTES}])
    | [{_QUOTES}][^{_QUOTES}]*[{_QUOTES}]\*? | [{_QUOTES}] | [^\s,，(){_QUOTES}]+""",
    re.VERBOSE,
)
# Letters of the scripts that set words apart, and do not glue particles on to them.
_SPACED_LETTER = "[0-9a-z\u00df-\u00f6\u00f8-\u058f\u1e00-\u1fff]"


def compile_queries(queries: Iterable[str]) -> Matcher:
    """A test of whether a text satisfies all of the queries."""
    matches = _all([_Parser(query).parse() for query in queries])
    return lambda text: matches(_folded(text))


class _Parser:
    """NOT binds tightest, then AND, which may be left out, then OR."""

    def __init__(self, query: str) -> None:
        self._query = query
        self._tokens = deque("NOT" if t["minus"] else t[0] for t in _TOKEN.finditer(query))

    def parse(self) -> Matcher:
        matcher = self._disjunction(0) if self._tokens else _all([])
        if self._tokens:
            raise self._error("a ) has no (")
        return matcher

    def _disjunction(self, depth: int) -> Matcher:
        choices = [self._conjunction(depth)]
        while self._take("OR"):
            choices.append(self._conjunction(depth))
        return lambda text: any(matches(text) for matches in choices)

    def _conjunction(self, depth: int) -> Matcher:
        terms = [self._term(depth)]
        while self._tokens and self._tokens[0] not in ("OR", ")"):
            self._take("AND")
            terms.append(self._term(depth))
        return _all(terms)

    def _term(self, depth: int) -> Matcher:
        if depth > MOST_NESTING:
            raise self._error("it is nested too deeply")
        if not self._tokens:
            raise self._error("a word is missing at its end")
        token = self._tokens.popleft()
        if token == "NOT":
            unwanted = self._term(depth + 1)
            return lambda text: not unwanted(text)
        if token == "(":
            group = self._disjunction(depth + 1)
            if not self._take(")"):
                raise self._error("a ( is not closed")
            return group
        if token in ("AND", "OR", ")"):
            raise self._error(f"a word is missing before {token}")
        if token in set(_QUOTES):
            raise self._error("a quotation mark is not closed")
        phrase = _folded(re.sub(f"[{_QUOTES}]", "", token)).strip()
        if not phrase.strip("* "):
            raise self._error(f"{token} holds no word")
        pattern = _pattern(phrase)
        return lambda text: pattern.search(text) is not None

    def _take(self, token: str) -> bool:
        if found := bool(self._tokens) and self._tokens[0] == token:
            self._tokens.popleft()
        return found

    def _error(self, problem: str) -> UsageError:
        return UsageError(f"cannot search for {self._query!r}: {problem}")


def _all(matchers: list[Matcher]) -> Matcher:
    return lambda text: all(matches(text) for matches in matchers)


def _pattern(phrase: str) -> re.Pattern[str]:
    """A whole word or phrase; a `*` at either end lets the word go on there."""
    core = phrase.strip("*")
    start = f"(?<!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[0]) else ""
    end = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[-1]) else ""
    words = (r"\w*".join(map(re.escape, re.split(r"\*+", word))) for word in core.split())
    return re.compile(start + r"\s+".join(words) + end)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
