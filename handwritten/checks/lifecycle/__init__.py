"""Checks of what happens to accounts: signup, status, handles, mail and migration."""
