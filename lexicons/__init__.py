"""The pinned lexicons."""
