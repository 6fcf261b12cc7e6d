"""Declared divergences, one TOML file per server."""
