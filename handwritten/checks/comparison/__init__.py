"""Tier 4: where the specification is silent, compare the server with the reference."""
