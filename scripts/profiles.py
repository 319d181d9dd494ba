"""Measure what a site's profile does for the body, on sites made of real pages.

    python scripts/profiles.py CORPUS [--varying] [--every N] [--seed TEXT] [--stories CORPUS]

Each page of CORPUS with a labelled body becomes a site, as profile_sites.py tells. A profile is
learned from its first stories, one of them twice, and later ones are scored by the corpus's
score.py, with and without it.
"""

import argparse
import random
import runpy
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from corpus import Label, labelled_pages
from profile_sites import Made, Story, frame_of, terms_in

from newscrawl.extraction.article import draft_of, extract, extract_story
from newscrawl.extraction.document import Document
from newscrawl.extraction.profile.update import updated
from newscrawl.records import Page
from newscrawl.sites.site import Site
from newscrawl.store.profiles import SAMPLE

SCORED = 8
_FEWEST_DONORS = 32  # in a language. With fewer, a site gets stories in the commonest one.
_RARE = 10  # stories that have a word


class Scored(NamedTuple):
    alone: dict[str, float]
    helped: dict[str, float]
    is_live: bool


def stories_by_language(corpus: Path) -> dict[str, dict[str, Story]]:
    stories: dict[str, dict[str, Story]] = defaultdict(dict)
    for label, html in labelled_pages(corpus, "body"):
        lines = (" ".join(line.split()) for line in label["body"].splitlines())
        paragraphs = [line for line in dict.fromkeys(lines) if 80 <= len(line.encode()) <= 2000]
        article = extract(html)
        if article.title and article.language and len(paragraphs) >= 2:
            stories[article.language][label["url"]] = Story(article.title, paragraphs)
    return stories


def sites(corpus: Path, options: argparse.Namespace) -> Iterator[tuple[Label, list[Made]]]:
    by_language = stories_by_language(options.stories or corpus)
    every_story = (story for found in by_language.values() for story in found.values())
    counts = Counter(term for one in every_story for term in terms_in(" ".join(one.paragraphs)))
    common = {term for term, count in counts.items() if count > _RARE}
    enough = [found for found in by_language.values() if len(found) >= _FEWEST_DONORS]
    for label, html in islice(labelled_pages(corpus, "body"), 0, None, options.every):
        if not (frame := frame_of(label, html, common, varying=options.varying)):
            continue
        stories = max(enough, key=lambda found: (label["url"] in found, len(found)))
        others = [story for url, story in stories.items() if url != label["url"]]
        seed = label["id"] + options.seed
        random.Random(seed).shuffle(others)
        filler = [text for story in others[SAMPLE + SCORED :] for text in story.paragraphs]
        made = list(frame.pages(others[: SAMPLE + SCORED], filler, seed))
        yield label, [made[1], *made]


def stored(made: Made, number: int) -> Page:
    url = f"https://news.example/story/{number}"
    return Page(
        url=url,
        final_url=url,
        story_url=url,
        site="news.example",
        status=200,
        headers={"content-type": "text/html; charset=utf-8"},
        fetched="2030-01-01T00:00:00+00:00",
        content=made.html.encode(),
    )


def bodies(site: list[Made]) -> Iterator[tuple[Made, str, str]]:
    """Each later story, and its body without and with the profile."""
    pages = [stored(made, number) for number, made in enumerate(site)]
    profile = updated([(page, draft_of(page, None)) for page in pages[:SAMPLE]], None)
    learned = Site("news.example", (), profile=profile)
    for made, page in zip(site[SAMPLE:], pages[SAMPLE:], strict=True):
        draft = draft_of(page, learned)
        helped = extract_story([page], learned, draft=draft).article.body
        yield made, "\n\n".join(draft.body.paragraphs), helped


def summary(scores: list[dict[str, float]]) -> tuple[float, float, float]:
    precision, recall = (
        mean(one[name] for one in scores if name in one)
        for name in ("body_precision", "body_recall")
    )
    return precision, recall, 1 - 2 * precision * recall / (precision + recall)


def report(name: str, scored: list[Scored]) -> None:
    alone, helped = summary([one.alone for one in scored]), summary([one.helped for one in scored])
    print(f"{name}: {len(scored) // SCORED} sites")
    for how, (precision, recall, errors) in (("without", alone), ("with", helped)):
        print(f"  {how}: precision {precision:.4f}, recall {recall:.4f}, 1 - F1 {errors:.4f}")
    print(f"  The errors are {helped[2] / alone[2]:.2f} of those without a profile.")


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the body with and without a profile.")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth page")
    parser.add_argument("--varying", action="store_true", help="change clutter from page to page")
    parser.add_argument("--seed", default="", metavar="TEXT", help="draw other stories")
    parser.add_argument("--stories", type=Path, metavar="CORPUS", help="take stories from here")
    arguments = parser.parse_args()
    if not (scorer := arguments.corpus / "score.py").is_file():
        parser.error(f"{arguments.corpus} has no score.py")
    body_scores = runpy.run_path(str(scorer))["body_scores"]

    scored: list[Scored] = []
    paragraphs = lost = 0
    for label, site in sites(arguments.corpus, arguments):
        is_live = Document(site[0].html).is_live_blog
        for made, alone, helped in bodies(site):
            truth = "\n".join([*made.optional, *made.paragraphs])
            scores = {body: body_scores(truth, made.optional, body) for body in {alone, helped}}
            scored.append(Scored(scores[alone], scores[helped], is_live))
            paragraphs += len(made.paragraphs)
            for text in made.paragraphs:
                if text in alone.split("\n\n") and text not in helped:
                    lost += 1
                    print(f"Lost in {label['id']}: {text[:80]}")
    report("All", scored)
    # Their data still holds the entries of the real page, which every story is then given.
    report("Without live blogs", [one for one in scored if not one.is_live])
    print(f"{lost} of {paragraphs:,} paragraphs were lost to a profile.")


if __name__ == "__main__":
    main()
