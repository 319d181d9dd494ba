"""Downloading: HTTP, DNS, robots.txt, the private-address guard, walls and the browser."""
