"""Finds layout changes: each extraction rate is compared with the site's own usual rate."""

from math import exp, lgamma, log

from newscrawl.health.baseline import FEW, Baseline, Diagnosis
from newscrawl.records import Extractions

FIELDS = {"published": "a date", "body": "a body", "title": "a title"}
NEWS, LENGTH, TEMPLATE = "news", "length", "template "
RELIABLE = 0.6  # a field that is rarer than this is not checked
FALLEN, FALLEN_IF_PERFECT = 0.6, 0.75  # of the usual rate
SHRUNK = 0.25  # of the usual length of a body
# How unlikely a sample must be. Thousands of sites are tested in every harvest, so a check that
# has failed before needs more proof than one that never has.
CHANCE, CHANCE_IF_PERFECT = 1e-5, 1e-3
SAMPLE = 200  # articles over which the usual rates are averaged

ADD_TEMPLATE = (
    "The layout seems to have changed. Add a [[template]] rule for the field, preview it with"
    " `newscrawl extract --diff`, and `newscrawl extract` repairs the stored articles."
)
FIX_TEMPLATE = "Correct the site's [[template]], then run `newscrawl extract` to redo its pages."


def learn_rates(extractions: Extractions, baseline: Baseline) -> None:
    """Poor samples add up until they prove a drift, or until a good one follows them."""
    checks = _checks(extractions)
    if extractions.articles:
        # A rule that was taken out of the template can no longer fail.
        baseline.poor_samples = {
            name: sample for name, sample in baseline.poor_samples.items() if name in checks
        }
    for name, (hits, trials) in checks.items():
        poor_hits, poor_trials = baseline.poor_samples.pop(name, (0, 0))
        if _is_poor(name, hits, trials, baseline):
            baseline.poor_samples[name] = poor_hits + hits, poor_trials + trials
            continue
        if not _is_proven(name, poor_hits, poor_trials, baseline):
            hits, trials = hits + poor_hits, trials + poor_trials
        usual_hits, usual_trials = baseline.rates.get(name, (0, 0))
        scale = min(1, SAMPLE / (usual_trials + trials))
        baseline.rates[name] = (
            round((usual_hits + hits) * scale, 2),
            round((usual_trials + trials) * scale, 2),
        )


def drift(baseline: Baseline) -> Diagnosis | None:
    proven = {
        name: d for name, d in baseline.poor_samples.items() if _is_proven(name, *d, baseline)
    }
    if not proven:
        return None
    evidence = " ".join(_describe(name, *sample, baseline) for name, sample in proven.items())
    templated = any(name.startswith(TEMPLATE) for name in proven)
    return Diagnosis("drifted", evidence, FIX_TEMPLATE if templated else ADD_TEMPLATE)


def _checks(counted: Extractions) -> dict[str, tuple[int, int]]:
    checks = {field: (counted.fields.get(field, 0), counted.articles) for field in FIELDS}
    checks[NEWS] = counted.articles, counted.stories
    checks[LENGTH] = counted.body_characters, counted.fields.get("body", 0)
    for field in sorted({*counted.template_hits, *counted.template_misses}):
        hits = counted.template_hits.get(field, 0)
        checks[TEMPLATE + field] = hits, hits + counted.template_misses.get(field, 0)
    return {name: check for name, check in checks.items() if check[1]}


def _is_poor(name: str, hits: int, trials: int, baseline: Baseline) -> bool:
    usual_hits, usual_trials = baseline.rates.get(name, (0, 0))
    if usual_trials < FEW:
        return False
    usual = usual_hits / usual_trials
    if name == LENGTH:
        return hits / trials <= SHRUNK * usual
    fallen = FALLEN_IF_PERFECT if usual == 1 else FALLEN
    return usual >= RELIABLE and hits / trials <= fallen * usual


def _is_proven(name: str, hits: int, trials: int, baseline: Baseline) -> bool:
    if trials < FEW:
        return False
    usual_hits, usual_trials = baseline.rates[name]
    if name == LENGTH:
        return min(trials, usual_trials) >= 2 * FEW
    chance = _chance_of_at_most(hits, trials, (usual_hits + 0.5) / (usual_trials + 1))
    perfect = usual_hits == usual_trials
    return trials - hits >= FEW and chance < (CHANCE_IF_PERFECT if perfect else CHANCE)


def _chance_of_at_most(hits: int, trials: int, rate: float) -> float:
    """The binomial tail, in logarithms so that large samples do not overflow."""
    return sum(
        exp(
            lgamma(trials + 1)
            - lgamma(k + 1)
            - lgamma(trials - k + 1)
            + k * log(rate)
            + (trials - k) * log(1 - rate)
        )
        for k in range(hits + 1)
    )


def _describe(name: str, hits: int, trials: int, baseline: Baseline) -> str:
    usual_hits, usual_trials = baseline.rates[name]
    usual = usual_hits / usual_trials
    if name == LENGTH:
        return f"Bodies average {hits // trials:,} characters, where {usual:,.0f} are usual."
    if name == NEWS:
        what = "stored pages are news"
    elif name in FIELDS:
        what = f"articles have {FIELDS[name]}"
    else:
        what = f"pages match the template's `{name.removeprefix(TEMPLATE)}`"
    return f"{hits:,} of {trials:,} {what}, where {usual:.0%} is usual."
