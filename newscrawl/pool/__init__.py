"""The UrlPool: which URLs are known, which may be fetched now, and what became of the rest."""
