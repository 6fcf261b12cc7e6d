"""Tier 0: discovery, OAuth metadata, errors, CORS and deployment faults."""
