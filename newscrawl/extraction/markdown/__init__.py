"""A body with its structure, links and images. `passages` reads them, `writer` joins them."""
