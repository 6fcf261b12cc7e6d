"""Machine-written by `make generate`. Do not edit."""
