from tests.support.pools import A, listing, stored, story


def test_a_link_that_an_old_story_brought_is_still_followed_from_a_fresh_one(rig):
    rig.web = {
        A.start[0]: listing(story(1), story(2)),
        story(1).url: stored(age=400, links=[story(9)]),
        story(2).url: stored(links=[story(9)]),
    }
    assert rig.harvest()[-3:] == [story(1).url, story(2).url, story(9).url]
