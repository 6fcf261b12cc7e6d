"""The lock file: which published record each resolved lexicon is a copy of."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from atcontract.codegen.read.document import Node
from atcontract.codegen.read.files import LexiconFile
from atcontract.protocol.data_model import cid_of
from atcontract.protocol.errors import InputError, ProtocolError


class LockedRecord(BaseModel):
    """The address and hash of a published lexicon."""

    uri: str
    cid: str

    def is_of(self, raw: Node) -> bool:
        try:
            return str(cid_of(raw)) == self.cid
        except ProtocolError:
            return False


class LexiconLock(BaseModel, extra="forbid"):
    """The lexicons that `atcontract resolve` saved, by NSID."""

    format: Literal[1] = 1
    lexicons: dict[Annotated[str, Field(pattern=r"^[a-zA-Z][a-zA-Z0-9.-]*$")], LockedRecord] = {}


def read_lock(file: LexiconFile) -> LexiconLock:
    try:
        return LexiconLock.model_validate_json(file.content.decode("utf-8-sig", "replace"))
    except ValidationError as invalid:
        raise InputError(
            f"{file} is damaged: {invalid.errors()[0]['msg']}. "
            "Restore it, or delete its folder and run `atcontract resolve`."
        ) from None
