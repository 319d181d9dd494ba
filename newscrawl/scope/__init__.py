"""Which addresses belong to a site, and what each is likely to be."""
