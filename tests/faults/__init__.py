"""Ways to break the reference server, one module per area. See docs/local-server.md."""
