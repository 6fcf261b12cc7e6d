"""Tier 1: the data model, lexicon validation and identifier syntax."""
