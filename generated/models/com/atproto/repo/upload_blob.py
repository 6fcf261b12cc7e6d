# Written by `atcontract generate`. Edits are lost when it runs again.
"""Models of com.atproto.repo.uploadBlob."""

from __future__ import annotations

from atcontract.protocol.fields import AnyBlob, Model


class Output(Model):
    blob: AnyBlob
