"""Duplicates within a site, which are merged, and reprints, which are marked."""
