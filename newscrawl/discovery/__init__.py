"""Finds addresses in pages, feeds and sitemaps."""
