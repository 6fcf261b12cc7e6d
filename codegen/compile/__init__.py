"""Turning lexicons into pydantic models and endpoint contracts."""
