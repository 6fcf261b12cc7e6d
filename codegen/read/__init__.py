"""Finding lexicons, and checking them against the Lexicon language."""
