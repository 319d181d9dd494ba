"""The signs by which a site's fault is told from a quiet night. All of it is pure."""
