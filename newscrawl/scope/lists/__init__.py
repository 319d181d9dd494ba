"""Site lists as people keep them: text, CSV, TSV, OPML and JSON."""
