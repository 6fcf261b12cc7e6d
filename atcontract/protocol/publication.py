"""Where a lexicon is published."""

SCHEMAS = "com.atproto.lexicon.schema"


def authority_record(nsid: str) -> str:
    """The name of the TXT record that says who publishes a lexicon."""
    return ".".join(("_lexicon", *reversed(nsid.lower().split(".")[:-1])))
