"""One message when something begins to need a person, and one when it has recovered."""

import contextlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from newscrawl.errors import BusyError, UsageError
from newscrawl.health.summary import plain, some
from newscrawl.health.verdicts import needs_person, worst_first
from newscrawl.records import Harvest, SiteHarvest
from newscrawl.settings import Settings
from newscrawl.store.values import digest_of

if TYPE_CHECKING:
    from apprise import Apprise

log = logging.getLogger(__name__)

PROBLEMS_SHOWN = 12
NAMES_SHOWN = 50
NAMES_IN_TITLE = 3
HARVEST = "the harvest"


class Problem(NamedTuple):
    cause: str
    next_step: str


# By what was looked at: its problem, or None if it is well.
Findings = Mapping[str, Problem | None]


def _failed_harvest(cause: str) -> Findings:
    next_step = "Remove the cause. The next harvest continues this one's work."
    return {HARVEST: Problem(f"failed. {cause}", next_step)}


def findings_of(
    harvest: Harvest, sites: Sequence[SiteHarvest], targets: Mapping[str, str | None]
) -> Findings:
    findings: dict[str, Problem | None] = {}
    if harvest.ended == "failed":
        findings |= _failed_harvest(harvest.notes[0])
    elif harvest.ended != "signal":
        findings[HARVEST] = None
    for address, problem in targets.items():
        next_step = "Repair the target or its address. The next harvest delivers what it missed."
        findings[address] = Problem(f"failed. {problem}", next_step) if problem else None
    for site in worst_first(sites):
        if needs_person(site):
            findings[site.site] = Problem(f"{site.verdict}. {site.evidence}", site.advice)
        elif not site.interrupted and site.downloads.requests:  # else it was not put to the test
            findings[site.site] = None
    return findings


class Alerts:
    """What each recipient was told is in the data folder, as the store may be what failed."""

    def __init__(self, settings: Settings) -> None:
        to = settings.alerts.to
        urls = to.split() if isinstance(to, str) else to
        self._recipients = {digest_of(url): _recipient(url, n) for n, url in enumerate(urls, 1)}
        self._file = settings.folder / "alerts.json"
        self._told: dict[str, set[str]] = {}

    @contextlib.contextmanager
    def on_failure(self) -> Iterator[None]:
        try:
            yield
        except BusyError:
            raise  # another harvest is doing the work
        except Exception as error:
            self.send(_failed_harvest(str(error) or repr(error)))
            raise

    def send(self, findings: Findings) -> None:
        """A message that could not be sent is sent after the next harvest, if it still holds."""
        if not self._recipients:
            return
        with contextlib.suppress(OSError, msgspec.DecodeError):  # at worst a message is repeated
            self._told = msgspec.json.decode(self._file.read_bytes(), type=dict[str, set[str]])
        for number, (key, recipient) in enumerate(self._recipients.items(), 1):
            told = self._told.setdefault(key, set())
            begun = {name: found for name, found in findings.items() if found and name not in told}
            ended = [name for name, found in findings.items() if not found and name in told]
            if begun and self._notify(recipient, number, "failure", *_problems(begun)):
                told.update(begun)
            if ended and self._notify(recipient, number, "success", *_recoveries(ended)):
                told.difference_update(ended)
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_bytes(msgspec.json.encode(self._told))
        except OSError as error:
            log.warning("Alerts may repeat: cannot write %s: %s", self._file, error.strerror)

    def _notify(self, to: "Apprise", number: int, kind: str, title: str, lines: list[str]) -> bool:
        from apprise import NotifyFormat, NotifyType

        body = plain([*lines, f"Data folder: {self._file.parent}"])
        sent = to.notify(body, plain([title]), NotifyType(kind), NotifyFormat.TEXT)
        if not sent:
            log.warning("Could not send an alert to address %d of alerts.to: %s", number, title)
        return bool(sent)


def _recipient(url: str, number: int) -> "Apprise":
    """Any part of such a URL may be a secret, so it is never shown."""
    try:
        from apprise import Apprise
    except ImportError:
        raise UsageError(
            "alerts.to needs the alerts extra: run pip install '.[alerts]' in the repository"
        ) from None
    logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)  # it quotes URLs
    recipient = Apprise()
    if not recipient.add(url):
        raise UsageError(f"alerts.to: address {number} is not one that apprise can send to")
    return recipient


def _problems(problems: Mapping[str, Problem]) -> tuple[str, list[str]]:
    names, lines = list(problems), []
    for name in names[:PROBLEMS_SHOWN]:
        lines += [f"{name}: {problems[name].cause}", f"  {problems[name].next_step}"]
    if rest := names[PROBLEMS_SHOWN:]:
        lines.append(f"Also {some(rest, NAMES_SHOWN)}: see `newscrawl report`.")
    verb = "needs" if len(names) == 1 else "need"
    return f"newscrawl: {some(names, NAMES_IN_TITLE)} {verb} attention", lines


def _recoveries(names: Sequence[str]) -> tuple[str, list[str]]:
    title = f"newscrawl: {some(names, NAMES_IN_TITLE)} recovered"
    return title, [f"Working again: {some(names, NAMES_SHOWN)}."]
