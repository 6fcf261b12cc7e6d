"""Ways to break the reference server, one module per area. See docs/writing-checks.md."""
