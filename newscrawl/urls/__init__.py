"""Cleans addresses, and says what each is likely to be."""
