# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.importRepo."""
