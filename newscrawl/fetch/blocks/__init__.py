"""Recognises blocked requests: captchas, challenges, consent and login walls, soft 404s."""
