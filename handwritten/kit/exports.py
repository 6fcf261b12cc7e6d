"""Which hosted repository is small enough to export."""

from atcontract.handwritten.kit.reading import small_hosted as small_hosted
