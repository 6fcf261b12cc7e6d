"""An OAuth client in the atproto profile, which can also misbehave on request."""
