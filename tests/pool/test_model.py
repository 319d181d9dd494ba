"""The pool against a plain dict, under random operations, crashes and reopenings."""

from collections import Counter
from random import Random

import pytest

from newscrawl.pool.stats import urls_by_state
from newscrawl.records import Kind, Outcome, Reason, Release
from newscrawl.urls.clean import host_of
from tests.support.pools import A, B, redirect, stored, story

DELAY = 2
TRANSIENT = (Reason.TIMEOUT, Reason.BLOCKED, Reason.NETWORK_DOWN, Reason.RATE_LIMITED)


@pytest.mark.parametrize("seed", range(12))
def test_every_url_is_stored_once_whatever_went_wrong(make_rig, seed):
    random = Random(seed)
    rig = make_rig(f"fetch.delay={DELAY}", "fetch.retry_delay=3", "fetch.block_pause=3")
    pool = rig.open([A, B])
    model, out, busy, last_answer = {}, [], {}, {}

    def some_stories(site):
        links = [story(random.randrange(150), site, random.choice([None, 1, 3])) for _ in range(4)]
        for link in links:
            model.setdefault(link.url, "open")
        return links

    def free(request):
        if busy.get(host := host_of(request.url)) == request.lease:
            del busy[host]
            last_answer[host] = rig.now

    def finish(request):
        site, luck = A if request.site == "a" else B, random.random()
        if request.kind is not Kind.ARTICLE:
            fields = {"reason": Reason.READ}
        elif luck < 0.2:
            fields = {"reason": random.choice(TRANSIENT)}
        elif luck < 0.3:
            fields = redirect(request.url.replace("//", "//m.").replace("m.m.", "m."))
        elif luck < 0.4:
            fields, model[request.origin] = {"reason": Reason.NOT_FOUND}, "failed"
        else:
            fields, model[request.origin] = stored(links=some_stories(site)), "done"
        free(request)
        pool.apply([Outcome(request.lease, **fields)], rig.now)

    for _ in range(600):
        rig.now += random.choice([0, 0, 0.5, 3])
        step = random.random()
        if step < 0.1:
            site = random.choice([A, B])
            pool.add(site.name, some_stories(site))
        elif step < 0.5:
            for request in pool.take(random.randint(1, 3), rig.now):
                host = host_of(request.url)
                assert host not in busy
                assert rig.now - last_answer.get(host, 0) >= DELAY
                assert request.kind is not Kind.ARTICLE or model[request.origin] != "done"
                busy[host] = request.lease
                out.append(request)
        elif step < 0.92 and out:
            finish(out.pop(random.randrange(len(out))))
        elif step < 0.95 and out:
            request = out.pop()
            pool.abandon([request.lease], rig.now)
            free(request)
            pool.apply([Outcome(request.lease, **stored())], rig.now)  # too late to count
        elif step < 0.98 and out and out[0].kind is Kind.ARTICLE:
            pool.apply([Release(out[0].lease, 0, out[0].url)], rig.now)
            if pool.leased[out[0].lease].host is None:
                free(out[0])
        elif step > 0.99:
            pool, out, busy, last_answer = rig.open([A, B]), [], {}, {}

    rig.harvest([A, B])
    still_open = {url for url, state in model.items() if state != "done"}
    assert Counter(r.origin for _, r in rig.log if r.kind is Kind.ARTICLE) == Counter(still_open)
    assert {rig.why(url).state for url in model} == {"done"}
    counts = urls_by_state(rig.frontier, rig.pool)
    assert counts["queued"] == counts["retrying"] == counts["fetching"] == counts["failed"] == 0
