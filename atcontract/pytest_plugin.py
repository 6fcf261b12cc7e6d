"""Fixtures for testing an app against a real PDS."""
