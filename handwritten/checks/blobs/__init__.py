"""Tier 1: blobs, from upload to removal."""
