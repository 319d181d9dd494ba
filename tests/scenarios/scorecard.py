"""A scenario's figures beside their limits. A test asserts them, and a script prints them."""

from collections.abc import Collection, Iterable


class Scorecard:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.misses: list[str] = []

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def note(self, name: str, value: float) -> None:
        self._add(name, value, "", True, ())

    def at_most(self, name: str, value: float, limit: float, cases: Iterable[object] = ()) -> None:
        self._add(name, value, f"at most {limit:g}", value <= limit, cases)

    def at_least(self, name: str, value: float, limit: float, cases: Iterable[object] = ()) -> None:
        self._add(name, value, f"at least {limit:g}", value >= limit, cases)

    def none(self, name: str, cases: Collection[object]) -> None:
        self.at_most(name, len(cases), 0, cases)

    def _add(self, name: str, value: float, limit: str, met: bool, cases: Iterable[object]) -> None:
        line = f"{name:<64}{round(value, 2):>9g}  {limit}{'' if met else '  MISSED'}".rstrip()
        line += "".join(f"\n      {case}" for case in list(cases)[:6])
        self.lines.append(line)
        if not met:
            self.misses.append(line)

    def check(self) -> None:
        assert not self.misses, f"\n{self}"
