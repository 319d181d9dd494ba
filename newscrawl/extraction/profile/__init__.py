"""What a site's stories show together that no single page does, and reading a page by it."""
