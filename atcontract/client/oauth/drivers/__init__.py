"""Signing in, which every server does in its own way."""
