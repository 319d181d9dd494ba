import pytest

from newscrawl.extraction.article import extract
from tests.support.story_text import HEAD, STORY, TEXT

OPENING = f"{HEAD}<p>{STORY[0]}</p>"
LOCKED = (
    '<script type="application/ld+json">'
    '{"@type": "NewsArticle", "isAccessibleForFree": "False"}</script>'
)


@pytest.mark.parametrize(
    "wall",
    [
        LOCKED,
        "<p>Subscribe to continue reading.</p>",
        "<div><h3>This article is for subscribers only</h3><a href=/join>Join</a></div>",
        "<div>Jetzt weiterlesen mit dem Digital-Abo</div>",
        "<div>订阅后继续阅读</div>",
        '<div class="paywall"><p>One euro for the first month</p></div>',
    ],
)
def test_a_story_that_is_cut_short_is_flagged_and_kept(wall: str) -> None:
    article = extract(OPENING + wall)
    assert article.paywalled
    assert article.is_article
    assert article.body == STORY[0]


@pytest.mark.parametrize(
    "html",
    [
        OPENING,
        LOCKED + HEAD + TEXT * 4,
        LOCKED.replace("}", ', "wordCount": 23}') + OPENING,
        f"{OPENING}<footer>Subscribe to our newsletter</footer>",
        f'{HEAD}<div class="paywall">{TEXT}</div>',
    ],
)
def test_a_whole_story_is_not(html: str) -> None:
    assert not extract(html).paywalled


def test_mock_latin_in_place_of_the_rest_is_left_out_and_flags_the_story():
    filler = "Sunt harum nobis quia velit. Rerum odio natus eum porro, quasi libero sed illum."
    article = extract(f"{OPENING}<p>{filler}</p><p>Vero {filler.lower()}</p>")
    assert (article.body, article.paywalled) == (STORY[0], True)


def test_a_story_may_end_by_quoting_the_stock_passage():
    quoted = "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor."
    article = extract(f"{OPENING}<p>{quoted}</p>")
    assert (article.body, article.paywalled) == (f"{STORY[0]}\n\n{quoted}", False)
