"""DID documents and handles, as the rest of the network finds them."""
