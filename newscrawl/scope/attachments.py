"""Recognises the addresses of documents, images, media and other files."""

import re

from newscrawl.scope.words import words

_EXTENSIONS = words("""
    pdf doc docx docm dot xls xlsx xlsm xlsb ppt pptx pps ppsx odt ods odp rtf wps et dps ofd hwp
    csv tsv epub mobi azw3 djvu ps eps ics vcf kml kmz gpx
    jpg jpeg jpe jfif png gif webp avif heic heif bmp tif tiff svg svgz ico psd jxl
    mp3 m4a aac wav ogg oga opus flac wma aif aiff mid
    mp4 m4v mov avi wmv mkv webm flv f4v mpg mpeg ogv 3gp rm rmvb asf asx m3u m3u8 mpd swf vtt srt
    zip rar 7z tar gz tgz bz2 xz zst iso dmg exe msi apk ipa deb rpm jar bin torrent
    css js mjs woff woff2 ttf otf eot webmanifest
""")
_FILE_PARAMETER = re.compile(
    r"(?:^|&)(\w*)=[^&]*(?:\.|%2e)(\w{2,5})(?=&|$)|(?:^|&)(?:format|type|output|ext|wx_fmt)=(pdf)\b"
)
_NAMES_THE_FILE = re.compile(r"\w*(?:file|doc|attach|download|path)\w*|f|fn|name|src")
_SERVES_FILES = re.compile(
    r"download|attach|getfile|\b(?:files?|images?|img|thumb\w*|resize|media|get|dl)(?:\.\w+|/)?$"
)


def attachment_type(url: str) -> str | None:
    """The file's extension, whether it ends the path or a script is asked for it."""
    location, _, query = url.partition("?")
    path = location[location.find("/", 8) :].lower()
    name, _, extension = path.partition(";")[0].rpartition(".")
    if extension in _EXTENSIONS:
        about_a_library = extension == "js" and name.rpartition("/")[2].count("-") > 3
        return None if about_a_library else extension
    if query:
        for parameter, extension, asked in _FILE_PARAMETER.findall(query.lower()):
            if asked:
                return str(asked)
            if extension in _EXTENSIONS and (
                "&" not in query
                or _NAMES_THE_FILE.fullmatch(parameter)
                or _SERVES_FILES.search(path)
            ):
                return None if parameter in ("q", "s", "slug", "title") else str(extension)
    return None
