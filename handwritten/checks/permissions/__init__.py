"""Tier 3: what a scope allows, and where it ends."""
