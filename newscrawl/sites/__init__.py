"""What a site is, which addresses belong to it, and the files that define it."""
