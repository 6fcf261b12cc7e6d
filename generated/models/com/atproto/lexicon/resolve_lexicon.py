# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.lexicon.resolveLexicon."""

from __future__ import annotations

from typing import Annotated

from atcontract.protocol.fields import AtUri, Cid, Model, Nsid
from pydantic import Field


class Output(Model):
    cid: Cid
    schema_: Annotated[LexiconSchemaRecord, Field(alias="schema")]
    uri: AtUri


class Params(Model):
    nsid: Nsid


# Imported last, because lexicons may refer to each other in a circle.
from atcontract.generated.models.com.atproto.lexicon.schema import Record as LexiconSchemaRecord  # noqa: E402
