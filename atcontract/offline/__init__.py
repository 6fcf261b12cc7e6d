"""Work on repository exports that needs no server."""
