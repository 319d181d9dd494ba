"""Recognises the addresses of documents, images, media and other files."""

import re

from newscrawl.urls.words import FILE_EXTENSIONS, IMAGE_EXTENSIONS

_FILE_PARAMETER = re.compile(
    r"(?:^|&)(\w*)=[^&]*(?:\.|%2e)(\w{2,5})(?=&|$)|(?:^|&)(?:format|type|output|ext|wx_fmt)=(pdf)\b"
)
_NAMES_THE_FILE = re.compile(r"\w*(?:file|doc|attach|download|path)\w*|f|fn|name|src")
_SERVES_FILES = re.compile(
    r"download|attach|getfile|\b(?:files?|images?|img|thumb\w*|resize|media|get|dl)(?:\.\w+|/)?$"
)
_FILE_FOLDER = re.compile(
    r"/(?:files?|fileadmin|(?:up|down)loads?|wp-content|attachments?|assets|static|storage|dist"
    r"|docs?|documents?|pdfs?|images?|img|audio|mp3|js|css|scripts?)(?=/)"
)
_SLUG_WORD = re.compile(r"(?<![^-_+=])(?:[a-z']|%[0-9a-f]{2})++(?![^-_+])")


def attachment_type(url: str) -> str | None:
    """The file's extension, whether it ends the path or a script is asked for it."""
    location, _, query = url.partition("?")
    path = location[location.find("/", 8) :].lower()
    name, _, extension = path.partition(";")[0].rpartition(".")
    if extension in FILE_EXTENSIONS:
        about_a_library = extension == "js" and name.rpartition("/")[2].count("-") > 3
        # No file's name ends in a hyphen: that was the space in "ending in .zip".
        return None if about_a_library or name.endswith("-") else extension
    if query:
        for parameter, extension, asked in _FILE_PARAMETER.findall(query.lower()):
            if asked:
                return str(asked)
            if extension in FILE_EXTENSIONS and (
                "&" not in query
                or _NAMES_THE_FILE.fullmatch(parameter)
                or _SERVES_FILES.search(path)
            ):
                return None if parameter in ("q", "s", "slug", "title") else str(extension)
    return None


def may_be_slug(url: str) -> bool:
    """Whether what looks like a file's name may be a headline that ends in `.pdf` or `Node.js`."""
    folder, _, last = url[url.find("/", 8) :].lower().rpartition("/")
    script, _, query = last.partition("?")
    name, _, extension = script.rpartition(".")
    if extension not in FILE_EXTENSIONS:
        if _NAMES_THE_FILE.fullmatch(query.partition("=")[0]) or _SERVES_FILES.search(script):
            return False
        name, _, extension = query.partition("=")[2].rpartition(".")
    if (
        extension not in FILE_EXTENSIONS
        or extension in IMAGE_EXTENSIONS
        or _FILE_FOLDER.search(f"{folder}/")
    ):
        return False
    return len(_SLUG_WORD.findall(name)) >= (2 if extension == "js" else 3)
