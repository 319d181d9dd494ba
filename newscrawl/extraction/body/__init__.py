"""Finds the text of a story among a page's blocks. `selection.read_body` is the entry point."""
