"""The user's own downloaders, parsers and pipelines: programs in any language, or Python."""
