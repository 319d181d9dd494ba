import pytest

from newscrawl.extraction.document import Document
from newscrawl.extraction.nesting import MAX_DEPTH
from newscrawl.extraction.render import paragraphs_of


def paragraphs(html: str) -> list[str]:
    return paragraphs_of(Document(html).blocks)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<div>One<p>Two</p>Three<br>Four<hr>Five</div>", ["One", "Two", "Three", "Four", "Five"]),
        ("<p><span>T</span>he <a href=x>vote</a> <b>was</b>\n close.", ["The vote was close."]),
        ("<p>\u3000\u3000渡轮<b>今天</b>停航。</p><p>&nbsp;</p><p>\u200b</p>", ["渡轮今天停航。"]),
        ("<p>A<!-- c --><script>x()</script><style>p{}</style>B<svg><text>C</text></svg>", ["AB"]),
        ('<p>Fog<span style="display: none">x7</span> lifts<span class="sr-only">!', ["Fog lifts"]),
        ("<p><ruby>港<rt>みなと</rt></ruby>です", ["港です"]),
        ("<p>The <button>levy</button> rises.</p><button>Share</button>", ["The levy rises."]),
        ("<table><tr><th>Route<th>Fare<tr><td>North<td><p>4</table>", ["Route\tFare", "North\t4"]),
        ("<pre>if fog:\n    wait()\n</pre>", ["if fog:\n    wait()"]),
        ("<p>One</p></body></html><p>Two", ["One", "Two"]),
    ],
)
def test_text_is_neither_glued_nor_split_nor_lost(html: str, expected: list[str]) -> None:
    assert paragraphs(html) == expected


def test_elements_know_their_blocks() -> None:
    document = Document("<p>One</p><div><p>Two <a href=/x>links</a></p><p>Three</p></div>")
    ranges = {element.tag: (element.start, element.end) for element in document.elements}
    assert (ranges["html"], ranges["div"], ranges["a"]) == ((0, 3), (1, 3), (1, 2))
    assert document.blocks[1].linked == len("links")


def test_a_menu_is_one_block_and_a_list_in_a_story_is_not() -> None:
    names = ["Home", "World", "Sport", "Arts"]
    menu = "".join(f"<li><a href=/{name}>{name}</a></li>" for name in names)
    items = "".join(f"<li><a href=/{name}>{name}</a> closes</li>" for name in names)
    assert paragraphs(f"<ul>{menu}</ul>") == ["Home World Sport Arts"]
    assert paragraphs(f"<ul>{items}</ul>") == [f"{name} closes" for name in names]


@pytest.mark.parametrize("tag", ["div", "span", "b", "blockquote", "ul", "nav", "x-box"])
def test_deep_nesting_is_flattened_and_loses_no_text(tag: str) -> None:
    html = f"<{tag}>" * 10_000 + "<h1>Deep</h1><p>One</p><div>Two</div>" + f"</{tag}>" * 10_000
    document = Document(f"{html}<p>After")
    assert [block.text for block in document.blocks] == ["Deep", "One", "Two", "After"]
    assert document.blocks[0].element.tag == "h1"
    assert len(document.elements) < 2 * MAX_DEPTH


@pytest.mark.parametrize(
    "tag",
    [
        "b",
        "big",
        "code",
        "em",
        "font",
        "i",
        "nobr",
        "s",
        "small",
        "strike",
        "STRONG",
        "tt",
        "u",
        "a",
    ],
)
@pytest.mark.parametrize("lines", [400, 3000])
@pytest.mark.parametrize(
    "line", ['<p><{0} title="{1}">line', '<p><{0} title="<>{1}">line</p><!--</{0}>-->']
)
def test_the_tree_of_unclosed_formatting_grows_with_the_page(tag, lines, line):
    document = Document("".join(line.format(tag, number) for number in range(lines)))
    assert [block.text for block in document.blocks] == ["line"] * lines
    assert len(document.tree.css("*")) < 4 * lines


@pytest.mark.parametrize("tag", ["a", "font"])
def test_a_long_attribute_is_not_copied_into_every_paragraph(tag):
    html = f'<p><{tag} href="{"x" * 50_000}">' + "<p>line" * 2000
    assert len(Document(html).tree.html) < 4 * len(html)
