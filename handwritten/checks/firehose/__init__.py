"""Tier 2: the firehose."""
