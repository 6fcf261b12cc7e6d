# Written by `atcontract generate`. Edits are lost when it runs again.
