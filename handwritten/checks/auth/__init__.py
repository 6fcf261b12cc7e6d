"""Passwords, session tokens, service tokens and proxying."""
