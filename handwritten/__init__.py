"""The hand-written checks, the requirement catalogue and the endpoint notes."""
