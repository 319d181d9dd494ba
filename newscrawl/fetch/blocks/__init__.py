"""What blocks.py needs to recognise a page that stands in for the one asked for."""
