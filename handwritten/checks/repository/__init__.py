"""Tier 1: records, the signed tree that holds them, and the endpoints that serve both."""
