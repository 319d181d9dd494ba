"""Renders pages in Chromium, which gets every byte from the HTTP downloader."""
