"""Tier 3: the OAuth grant, and its misuses."""
