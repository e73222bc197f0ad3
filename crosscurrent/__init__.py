"""Streaming topic mining across many text sources."""
