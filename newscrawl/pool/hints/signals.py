"""Whether a site's listings tell when its stories change, and whether they always do."""

import zlib

from newscrawl.pool.hints.trust import CHANGED_HEADLINES, CHANGED_TIMES, FULL_SIGNALS
from newscrawl.pool.schema import Cause, Tracked
from newscrawl.pool.site_run import SiteRun

_HINTS = {Cause.TIME: CHANGED_TIMES, Cause.HEADLINE: CHANGED_HEADLINES}
_LOOKS, _LOOKS_IF_BELIEVED = 20, 1000  # in one harvest, on one kind of signal
_FALSE_IN_A_ROW = 20

# Signals are complete after so many true ones, and so many looks that found what they said.
_TRUE_SIGNALS, _CLEAN_LOOKS = 2, 30
_SPOT_CHECK_EVERY = 8


class Signals:
    def __init__(self, run: SiteRun) -> None:
        self._run = run
        self._hints = run.hints

    def is_worth_a_look(self, cause: Cause, fetched: float, modified: int | None) -> bool:
        """Whether to act on a signal. If so, it is counted."""
        run, hint = self._run, _HINTS[cause]
        is_believed, since = self._hints.is_believed(hint), run.record.tracked_from
        # What was stored before revisits began is left alone, unless it has changed since.
        if fetched < int(since) and not (is_believed and (modified or 0) >= since):
            return False
        if self._hints.is_refuted(hint):
            return False
        run.signals[hint] += 1
        return run.signals[hint] <= (_LOOKS_IF_BELIEVED if is_believed else _LOOKS)

    def spares(self, url: str) -> bool:
        """Whether to take a listing's word that this story has not changed."""
        hints = self._hints
        is_complete = hints.is_believed(CHANGED_TIMES, _TRUE_SIGNALS)
        is_complete &= hints.is_believed(FULL_SIGNALS, _CLEAN_LOOKS)
        return is_complete and zlib.crc32(url.encode(errors="replace")) % _SPOT_CHECK_EVERY > 0

    def learn(self, story: Tracked, *, has_changed: bool) -> None:
        """A look at the story has ended."""
        hints = self._hints
        if story.tests_signals and has_changed:
            hints.refute(FULL_SIGNALS)
        elif story.tests_signals:
            hints.confirm(FULL_SIGNALS)
        if story.signal not in _HINTS:
            return
        hint = _HINTS[story.signal]
        if has_changed:
            hints.confirm(hint)
        elif hints.reliance(hint) + 1 < _FALSE_IN_A_ROW:
            hints.rely_on(hint, story.url)
        else:
            hints.refute(hint)
