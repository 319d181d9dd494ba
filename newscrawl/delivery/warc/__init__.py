"""Reads, imports and writes WARC files."""
