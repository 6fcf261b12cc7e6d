"""A conformance checker for AT Protocol personal data servers."""

__version__ = "0.1.0"
