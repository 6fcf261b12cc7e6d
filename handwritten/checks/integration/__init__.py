"""Checks of the target together with a relay, which `--upstream` names."""
