"""The makers' interop test vectors, sent through the server."""
