"""Contracts: what a lexicon promises about an endpoint, and how a server is held to it."""
