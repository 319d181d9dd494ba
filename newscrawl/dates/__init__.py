"""Reads dates and times: in text, metadata, feeds and addresses."""
