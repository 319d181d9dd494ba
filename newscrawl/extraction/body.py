"""Which blocks of a page are the story."""

from collections import Counter

from newscrawl.extraction.document import Block, Document


def story_blocks(document: Document, headline: int | None) -> list[Block]:
    votes: Counter[int] = Counter()
    for block in document.blocks:
        if block.link_share < 0.5 and len(block.text) > 20 and block.element.parent:
            votes[block.element.parent.index] += len(block.text)
    if not votes:
        return []
    core = document.elements[votes.most_common(1)[0][0]]
    return [
        block
        for index, block in enumerate(document.blocks[core.start : core.end], core.start)
        if index != headline and block.element.tag != "h1" and block.link_share < 0.5
    ]
