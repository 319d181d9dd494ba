"""Decides whether two articles of one site are one story.

A story that is wrongly merged is lost, and a double is only a nuisance. So no sign is enough by
itself, and the less the addresses and the dates agree, the more is asked of the text.
"""

from newscrawl.store.copies import Copy, Pair, Tie, Timing
from newscrawl.store.values import DAY

BRIEF = 60  # words: below this, one changed word can make another story
LONG = 100  # words: more than a site repeats under unrelated stories
WHOLE = 0.98  # of a text: nothing in it was replaced
CUT = 0.6  # of a text: less than an editor leaves
MOST_REDATING = 2 * DAY
MOST_REDATING_OF_A_SLUG = 31 * DAY


def are_one_story(first: Copy, second: Copy, *, same_harvest: bool, recurring: bool) -> bool:
    """`recurring`: the site has several stories under this headline."""
    pair = Pair(first, second)
    if pair.same_title and pair.timing is Timing.SAME_MINUTE and pair.of_longer == 1:
        return True
    if pair.tie is Tie.OTHER_ID or _is_translation(pair):
        return False
    if pair.tie is Tie.EDITION and _is_edition(pair):
        return True
    if same_harvest and pair.tie not in (Tie.ADDRESS, Tie.REDIRECT):
        return _is_mirror(pair)
    if pair.timing is Timing.DIFFERENT and recurring and pair.tie < Tie.ID:
        return False
    if pair.tie >= Tie.ID:
        return _is_update(pair, recurring)
    return _has_moved(pair)


def is_teaser_of(copy: Copy, whole: Copy) -> bool:
    """For two copies of one story: whether a paywall or a broken download cut the first short."""
    if len(copy.words) >= len(whole.words):
        return False
    is_cut = whole.words_shared_with(copy) < CUT * len(whole.words)
    is_rewritten = len(copy.words) > 0.8 * len(whole.words)
    return (is_cut and not is_rewritten) or (copy.paywalled and not whole.paywalled)


def _is_translation(pair: Pair) -> bool:
    languages = {pair.first.fields["language"], pair.second.fields["language"]} - {None}
    return len(languages) > 1 and pair.of_shorter < 0.5


def _is_edition(pair: Pair) -> bool:
    """A print or AMP page may lack the date, and a page of comments the text."""
    if pair.same_title and pair.timing is Timing.SAME_MINUTE:
        return True
    return pair.of_shorter >= 0.9 and not pair.changed_figures and not pair.changed_subject


def _is_mirror(pair: Pair) -> bool:
    """Both were up at once, so what differs between them is no edit."""
    if pair.timing is Timing.DIFFERENT or not pair.same_title:
        return False
    if pair.tie >= Tie.CANONICAL and pair.of_shorter >= 0.5 and pair.same_lead:
        return not pair.changed_figures
    return (pair.of_longer if pair.timing is Timing.UNKNOWN else pair.of_shorter) >= WHOLE


def _is_update(pair: Pair, recurring: bool) -> bool:
    """The address or the id is the same, as it also is for a page that is rewritten daily."""
    is_brief = pair.lengths[1] < BRIEF
    same_date = pair.timing in (Timing.SAME_MINUTE, Timing.SAME_DAY)
    is_relisted = pair.first.is_listed_as_later or pair.second.is_listed_as_later
    if pair.timing is Timing.SAME_MINUTE and pair.tie >= Tie.ADDRESS and not is_relisted:
        return True
    if same_date and pair.same_title:
        is_cut = 2 * pair.lengths[0] < pair.lengths[1]
        return pair.of_shorter >= 0.2 or is_cut or pair.first.paywalled != pair.second.paywalled
    if pair.timing is Timing.SAME_MINUTE:
        return pair.of_shorter >= 0.5 and (pair.same_lead or pair.shared_words >= BRIEF)
    if pair.changed_subject or pair.changed_figures > (pair.lengths[1] >= LONG):
        return False
    if pair.timing is Timing.DIFFERENT and (recurring or is_brief) and pair.tie < Tie.SHORTLINK:
        return pair.of_shorter >= WHOLE and (pair.similar_titles or pair.first.is_about_its_title)
    if pair.same_title and pair.timing is Timing.UNKNOWN and _has_a_paywall_come_or_gone(pair):
        return True
    return pair.of_shorter >= 0.7 and (pair.similar_titles or pair.same_lead)


def _has_a_paywall_come_or_gone(pair: Pair) -> bool:
    return pair.first.paywalled != pair.second.paywalled and pair.same_lead


def _has_moved(pair: Pair) -> bool:
    """The addresses prove nothing, and reports from one template look much alike."""
    if pair.of_shorter < 0.5 or pair.changed_subject:
        return False
    is_brief, has_slug = pair.lengths[1] < BRIEF, pair.tie >= Tie.SLUG
    same_minute = pair.timing is Timing.SAME_MINUTE
    if pair.changed_figures > (same_minute and (has_slug or not is_brief)):
        return False
    if pair.timing is Timing.DIFFERENT or (pair.timing is Timing.UNKNOWN and not has_slug):
        gap = abs(pair.first.time - pair.second.time) if pair.timing is Timing.DIFFERENT else 0
        if gap > (MOST_REDATING_OF_A_SLUG if has_slug else MOST_REDATING):
            return False
        if is_brief:
            return pair.same_title and pair.of_longer == 1
        least = 0.75 if has_slug and pair.same_title else 0.9
        return pair.similar_titles and pair.same_lead and pair.of_longer >= least
    if pair.same_title:
        is_own_text = pair.same_lead or pair.shared_words >= LONG
        return is_own_text and (same_minute or pair.of_shorter >= 0.7)
    return _is_retitled(pair)


def _is_retitled(pair: Pair) -> bool:
    """The text must be the story's own, not a plug or the background that a follow-up repeats."""
    copies = pair.first, pair.second
    same_minute, is_long = pair.timing is Timing.SAME_MINUTE, pair.shared_words >= LONG
    if pair.of_longer < 0.65 or any(copy.paywalled for copy in copies):
        return False
    if not pair.same_lead:
        return same_minute and is_long and pair.similar_titles
    is_about_both = all(copy.is_about_its_title for copy in copies)
    return is_about_both or same_minute + is_long + pair.similar_titles >= 2
