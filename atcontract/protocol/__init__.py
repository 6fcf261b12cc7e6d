"""The rules of the protocol. Nothing here uses the network."""
