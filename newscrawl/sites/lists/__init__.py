"""Site lists as people keep them: text, CSV, TSV, workbooks, OPML and JSON."""
