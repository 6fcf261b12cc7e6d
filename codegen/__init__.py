"""Build time: pin lexicons, compile them, and compare two sets of them."""
