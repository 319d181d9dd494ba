"""What a WARC record of ours carries besides the response, so that an import loses nothing."""

SITE = "Newscrawl-Site"
REQUESTED_URL = "Newscrawl-Requested-URI"
STORY_URL = "Newscrawl-Story-URI"
PART = "Newscrawl-Part"
PUBLISHED_HINT = "Newscrawl-Published-Hint"

# These describe the bytes on the wire, not the decoded ones that are kept, so they are renamed.
WIRE_HEADERS = ("content-encoding", "transfer-encoding", "content-length")
RENAMED = "x-crawler-"
