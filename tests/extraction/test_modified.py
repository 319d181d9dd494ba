import pytest

from newscrawl import extract

PUBLISHED = """<meta property="article:published_time" content="2024-05-03T09:15:00+01:00">
<script type="application/ld+json">
{"@type": "NewsArticle", "datePublished": "2024-05-03T09:15:00+01:00" %s}</script>"""
TEXT = "<p>The island ferry returned to the harbour on Friday after six weeks of repairs.</p>" * 3


@pytest.mark.parametrize(
    ("data", "markup", "modified"),
    [
        (', "dateModified": "2024-05-04T10:00:05+01:00"', "", "2024-05-04T10:00:05+01:00"),
        ("", '<meta property="article:modified_time" content="2024-05-04">', "2024-05-04"),
        ("", "<p>Updated 4 May 2024, 10:30</p>", "2024-05-04T10:30:00"),
        ("", "<p>Updated 2 hours ago</p>", None),
        (', "dateModified": "2019-01-01T00:00:00Z"', "", None),
        ("", "", None),
    ],
)
def test_modified_is_what_the_page_states(data, markup, modified):
    article = extract(f"{PUBLISHED % data}<h1>Island ferry returns</h1>{markup}{TEXT}")
    assert (article.published, article.modified) == ("2024-05-03T09:15:00+01:00", modified)
