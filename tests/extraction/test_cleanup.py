"""What the rules add to the model's choice of blocks, and take from it."""

import pytest

from newscrawl.extraction.body.cleanup import tidy
from newscrawl.extraction.document import Document
from newscrawl.extraction.fields.metadata import read_metadata
from tests.support.story_text import HEADLINE, STORY

LATE = (
    "The board meets again in June, and its chair has promised to hear the islanders before then."
)


def added(*, between: str = "", below: str = "", last: str = STORY[-1]) -> list[str]:
    """What `tidy` adds to a choice of nothing but the story's paragraphs."""
    paragraphs = [*STORY[:-1], last]
    marked = [f'<p class="text">{text}</p>' for text in paragraphs]
    text = "".join([*marked[:2], between, *marked[2:]])
    document = Document(f'<h1>{HEADLINE}</h1><div class="part-1">{text}</div>{below}')
    chosen = [n for n, block in enumerate(document.blocks) if block.text in paragraphs]
    tidied = tidy(chosen, document, read_metadata(document))
    assert set(chosen) <= set(tidied)
    return [document.blocks[index].text for index in tidied if index not in chosen]


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ('<div class="row"><h3 class="x">What the board says</h3></div>', ["What the board says"]),
        ('<div class="share"><h3>Tell a friend</h3></div>', []),
        ('<h3 class="x"><a href="/pier">The old pier closes</a></h3>', []),
        (
            '<table class="x"><tr><td>Adult<td>9<tr><td>Child<td>4</table>',
            ["Adult", "9", "Child", "4"],
        ),
        ('<table class="x"><tr>' + '<td><a href="/a">Sport</a>' * 4 + "</table>", []),
        (f'<blockquote class="x"><p>{LATE}</p></blockquote>', [LATE]),
        (f'<aside><blockquote class="x"><p>{LATE}</p></blockquote></aside>', []),
    ],
)
def test_between_paragraphs(between, expected):
    assert added(between=between) == expected


def test_a_story_goes_on_in_a_box_of_the_same_name():
    rest = f'<div class="part-2"><p class="text">{LATE}</p></div>'
    assert added(below=f"<div>Advertisement</div>{rest}") == [LATE]
    assert added(below=f'<h3><a href="/pier">The old pier closes</a></h3>{rest}') == []
    assert added(below=rest.replace("part-2", "about")) == []


def test_a_list_that_the_last_paragraph_announces():
    items = '<ul class="x"><li class="x">Adults pay nine pounds<li class="x">Children pay four</ul>'
    assert added(below=items) == []
    announced = added(below=items, last="From the first of June, the fares are these:")
    assert announced == ["Adults pay nine pounds", "Children pay four"]


def test_a_note_of_an_update_below_the_story():
    note = "Updated 4 May, 11:52: This article has been updated to give the right fare."
    assert added(below=f'<div class="x">{note}</div>') == [note]


def test_a_paragraph_set_like_its_neighbours():
    assert added(between=f'<div class="x">Advertisement</div><p class="text">{LATE}</p>') == [LATE]
    assert added(between=f'<p class="text"><em>{LATE}</em></p>') == []


def test_nothing_beyond_the_links_below_the_story():
    links = "".join(f'<div><a href="/{n}">Another story</a></div>' for n in range(3))
    text = "".join(f"<p>{paragraph}</p>" for paragraph in STORY)
    document = Document(f"<h1>{HEADLINE}</h1><div>{text}</div>{links}<div>{LATE}</div>")
    story = list(range(1, len(STORY) + 1))
    assert tidy([*story, len(document.blocks) - 1], document, read_metadata(document)) == story
