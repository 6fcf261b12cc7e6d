"""The server under test: its address, accounts, consent, budget, mail and clean-up."""
