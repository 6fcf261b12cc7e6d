"""What a run found, in the form that may be shown."""
