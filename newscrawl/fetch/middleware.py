"""The user's own steps around a download, named by import path."""

import asyncio
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from newscrawl.errors import UsageError
from newscrawl.extraction.page_source import PageSource
from newscrawl.fetch.errors import FetchError
from newscrawl.fetch.headers import safe_headers
from newscrawl.records import Reason, Request, Response
from newscrawl.sites.values import check_headers
from newscrawl.workers.plugins import load_object


@dataclass(frozen=True, slots=True)
class Middleware:
    """An object with any of `before`, `after` and `detect`. A plain function is a detector."""

    path: str
    before: Callable[..., Any] | None
    after: Callable[..., Any] | None
    detect: Callable[..., Any] | None

    @classmethod
    def load(cls, path: str) -> "Middleware":
        plugin: Any = load_object(path)
        if isinstance(plugin, type):
            try:
                plugin = plugin()
            except Exception as error:
                raise UsageError(f"middleware {path} cannot be created: {error!r}") from None
        before, after, detect = (getattr(plugin, n, None) for n in ("before", "after", "detect"))
        if not (before or after or detect):
            if not callable(plugin):
                raise UsageError(f"middleware {path} has none of before, after and detect")
            detect = plugin
        if inspect.iscoroutinefunction(detect):
            raise UsageError(f"middleware {path}: a detector cannot be async")
        return cls(path, before, after, detect)

    def failure(self, error: Exception) -> FetchError:
        detail = f"middleware {self.path} failed: {type(error).__name__}: {error}"
        return FetchError(Reason.WORKER_FAILED, detail)


class Chain:
    """Runs middleware in order, and `after` in reverse. A step that fails raises FetchError."""

    def __init__(self, steps: Iterable[Middleware], timeout: float) -> None:
        self._steps = tuple(steps)
        self._timeout = timeout

    async def before(self, request: Request, headers: dict[str, str]) -> dict[str, str]:
        for step in self._steps:
            if step.before:
                try:
                    result = await self._awaited(step.before(request, headers))
                    changed: Mapping[str, str] = headers if result is None else result
                    check_headers(changed, "headers")
                    headers = {name.lower(): value for name, value in changed.items()}
                except Exception as error:
                    raise step.failure(error) from error
        return headers

    async def after(self, request: Request, response: Response) -> Response:
        for step in reversed(self._steps):
            if step.after:
                try:
                    result = await self._awaited(step.after(request, response))
                    response = _checked(response if result is None else result)
                except Exception as error:
                    raise step.failure(error) from error
        return response

    def detect(self, request: Request, response: Response, page: PageSource) -> str | None:
        for step in self._steps:
            if step.detect:
                try:
                    wall = step.detect(request, response, page.html)
                except Exception as error:
                    raise step.failure(error) from error
                if wall:
                    return wall if isinstance(wall, str) else f"wall found by {step.path}"
        return None

    async def _awaited(self, result: Any) -> Any:
        """A step may be a plain or an async function."""
        if not inspect.isawaitable(result):
            return result
        try:
            return await asyncio.wait_for(result, self._timeout)
        except TimeoutError:
            raise TimeoutError("it hung") from None


def _checked(response: object) -> Response:
    """A wrong type must fail here, where it costs one request, and not in the store."""
    if not isinstance(response, Response) or not isinstance(response.content, bytes):
        raise TypeError("after() must return None or a Response whose content is bytes")
    return replace(
        response,
        status=int(response.status),
        headers=safe_headers(response.headers.items()),
        failure=Reason(response.failure) if response.failure else None,
    )
