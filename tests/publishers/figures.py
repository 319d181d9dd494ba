"""Audits as a scorecard: every fault, a table of the sites, and the limits for each system."""

from tests.publishers.audit import FIELDS, ROW_FAULTS
from tests.publishers.bed import Bed
from tests.publishers.site import Site
from tests.scenarios.scorecard import Scorecard

RIGHT_PERCENT = 99.5


def scorecard(bed: Bed, requests_per_story: float | None = None) -> Scorecard:
    card = Scorecard()
    for site, audit in bed.audits.items():
        for faults in audit.faults.values():
            card.lines += [f"  {site.plan.name}, {text}" for text in faults.values()]
    card.lines += ["", *table(bed), ""]
    for system in dict.fromkeys(site.plan.system for site in bed.sites):
        sites = [site for site in bed.sites if site.plan.system == system]
        score(card, bed, system, sites, requests_per_story)
    return card


def table(bed: Bed) -> list[str]:
    kinds = (*ROW_FAULTS, *FIELDS)
    heads = ("stories", *kinds, "requests")
    lines = [f"{'site':<16}{'  '.join(heads)}  verdicts"]
    for site, audit in bed.audits.items():
        counts = [len(bed.expected[site]), *(len(audit.faults[kind]) for kind in kinds)]
        cells = zip([*counts, bed.requests[site]], heads, strict=True)
        figures = "  ".join(f"{count:>{len(head)}}" for count, head in cells)
        lines.append(f"{site.plan.name:<16}{figures}  {' '.join(bed.verdicts[site])}")
    return lines


def score(card: Scorecard, bed: Bed, system: str, sites: list[Site], limit: float | None) -> None:
    def faults(kind: str) -> int:
        return sum(len(bed.audits[site].faults[kind]) for site in sites)

    expected = sum(len(bed.expected[site]) for site in sites)
    exported = sum(len(bed.audits[site].ids) for site in sites)
    card.note(f"{system}: stories to find", expected)
    card.at_most(f"{system}: stories missed", faults("missed"), 0)
    card.at_most(f"{system}: stories doubled", faults("doubled"), 0)
    card.at_most(f"{system}: ids that changed", faults("id changed"), 0)
    card.at_most(f"{system}: rows that are no story", faults("no story"), 0)
    for field in FIELDS:
        right = 100 * (exported - faults(field)) / max(exported, 1)
        card.at_least(f"{system}: {field} right, %", right, RIGHT_PERCENT)
    card.at_most(f"{system}: wrong verdicts", faults("verdict"), 0)
    steady = [site for site in sites if not site.plan.changes_addresses]
    moved = [site for site in sites if site not in steady]
    if steady and limit:
        card.at_most(f"{system}: requests per story", cost(bed, steady), limit)
    elif steady:
        card.note(f"{system}: requests per story", cost(bed, steady))
    card.note(f"{system}: revisits per story", sum(map(bed.revisits.get, sites)) / expected)
    # Each story in the window is downloaded once more, to see that it is the same.
    if moved:
        card.note(f"{system}: requests per story where all addresses change", cost(bed, moved))


def cost(bed: Bed, sites: list[Site]) -> float:
    return sum(map(bed.requests.get, sites)) / sum(len(bed.expected[site]) for site in sites)
