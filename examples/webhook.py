"""A pipeline that posts each article as JSON: python3 webhook.py URL

The target inserts or replaces by `id`, and deletes that `id` if `deleted` is true.
An Item on each line in, an acknowledgement on each line out.
docs/reference/workers.md describes them.
"""

import json
import sys
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

# These refuse one article. Any other status, a 401 or a 404 too, says that the target is not well.
REFUSALS = (400, 413, 415, 422)


class NoRedirects(HTTPRedirectHandler):
    """urllib would repeat the POST as a GET without the article, and call that a success."""

    def redirect_request(self, *_):
        return None


def post(url, article):
    headers = {
        "Content-Type": "application/json",
        # An article may come twice. It has a new `seq` only when it has changed.
        "Idempotency-Key": f"{article['id']}-{article['seq']}",
    }
    request = Request(url, json.dumps(article).encode(), headers)
    try:
        build_opener(NoRedirects).open(request, timeout=20).close()
    except HTTPError as error:
        return {"error": f"HTTP {error.code}", "retry": error.code not in REFUSALS}
    except (OSError, HTTPException) as error:
        return {"error": str(error) or type(error).__name__, "retry": True}
    return {}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: webhook.py URL")
    for line in sys.stdin.buffer:
        item = json.loads(line)
        print(json.dumps({"id": item["id"], **post(sys.argv[1], item["value"])}), flush=True)
