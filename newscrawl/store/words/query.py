"""What a word query means: its syntax, and the test of a text."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import stringzilla

from newscrawl.errors import UsageError

MOST_NESTING = 50

_QUOTES = '"“”„＂'
_TOKEN = re.compile(
    rf"""[()] | (?P<minus>-)(?=[^\W\d]|[({_QUOTES}])
    | [{_QUOTES}][^{_QUOTES}]*[{_QUOTES}]\*? | [{_QUOTES}] | [^\s,，(){_QUOTES}]+""",
    re.VERBOSE,
)
# Letters of the scripts that set words apart, and do not glue particles on to them.
SPACED_LETTER = "[0-9a-z\u00df-\u00f6\u00f8-\u058f\u1e00-\u1fff]"


class Phrase:
    """A whole word or phrase; a `*` at either end lets the word go on there."""

    def __init__(self, phrase: str) -> None:
        words = phrase.strip("*").split()
        self.text = "*" * phrase.startswith("*") + " ".join(words) + "*" * phrase.endswith("*")
        start = f"(?<!{SPACED_LETTER})" if re.match(SPACED_LETTER, phrase[0]) else ""
        end = f"(?!{SPACED_LETTER})" if re.match(SPACED_LETTER, phrase[-1]) else ""
        patterns = (r"\w*".join(map(re.escape, re.split(r"\*+", word))) for word in words)
        self._pattern = re.compile(start + r"\s+".join(patterns) + end)
        # Looking for this first is many times as fast as the pattern.
        self._piece = max(re.split("[* ]", self.text), key=len)

    def matches(self, text: str) -> bool:
        return self._piece in text and self._pattern.search(text) is not None


class Not(NamedTuple):
    unwanted: "Query"

    def matches(self, text: str) -> bool:
        return not self.unwanted.matches(text)


class AllOf(NamedTuple):
    parts: "list[Query]"

    def matches(self, text: str) -> bool:
        return all(part.matches(text) for part in self.parts)


class AnyOf(NamedTuple):
    parts: "list[Query]"

    def matches(self, text: str) -> bool:
        return any(part.matches(text) for part in self.parts)


Query = Phrase | Not | AllOf | AnyOf  # each is tested against folded text


def parse_queries(queries: Iterable[str]) -> Query:
    return AllOf([_Parser(query).parse() for query in queries])


def compile_queries(queries: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether a text satisfies all of the queries."""
    query = parse_queries(queries)
    return lambda text: query.matches(folded(text))


def searched_text(article: Mapping[str, Any]) -> str:
    """No phrase runs on from the title into the body."""
    return f"{article['title'] or ''}\0{article['body']}"


def folded(text: str) -> str:
    """NFKC and `casefold`, in a quarter of the time that the standard library takes."""
    normal = stringzilla.utf8_norm(text.encode(errors="replace"), "NFKC")
    caseless: bytes = stringzilla.utf8_uncased_fold(normal)
    return caseless.decode().replace("’", "'")


class _Parser:
    """NOT binds tightest, then AND, which may be left out, then OR."""

    def __init__(self, query: str) -> None:
        self._query = query
        self._tokens = deque("NOT" if t["minus"] else t[0] for t in _TOKEN.finditer(query))

    def parse(self) -> Query:
        query = self._disjunction(0) if self._tokens else AllOf([])
        if self._tokens:
            raise self._error("a ) has no (")
        return query

    def _disjunction(self, depth: int) -> Query:
        choices = [self._conjunction(depth)]
        while self._take("OR"):
            choices.append(self._conjunction(depth))
        return AnyOf(choices)

    def _conjunction(self, depth: int) -> Query:
        terms = [self._term(depth)]
        while self._tokens and self._tokens[0] not in ("OR", ")"):
            self._take("AND")
            terms.append(self._term(depth))
        return AllOf(terms)

    def _term(self, depth: int) -> Query:
        if depth > MOST_NESTING:
            raise self._error("it is nested too deeply")
        if not self._tokens:
            raise self._error("a word is missing at its end")
        token = self._tokens.popleft()
        if token == "NOT":
            return Not(self._term(depth + 1))
        if token == "(":
            group = self._disjunction(depth + 1)
            if not self._take(")"):
                raise self._error("a ( is not closed")
            return group
        if token in ("AND", "OR", ")"):
            raise self._error(f"a word is missing before {token}")
        if token in set(_QUOTES):
            raise self._error("a quotation mark is not closed")
        phrase = folded(re.sub(f"[{_QUOTES}]", "", token)).strip()
        if not phrase.strip("* "):
            raise self._error(f"{token} holds no word")
        return Phrase(phrase)

    def _take(self, token: str) -> bool:
        if found := bool(self._tokens) and self._tokens[0] == token:
            self._tokens.popleft()
        return found

    def _error(self, problem: str) -> UsageError:
        return UsageError(f"cannot search for {self._query!r}: {problem}")
