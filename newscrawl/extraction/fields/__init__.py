"""Finds the title, date, authors, source and language. `metadata` is the entry point."""
