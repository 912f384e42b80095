"""What each node has to spare of one resource, kept in the form that is quickest to divide."""

import numpy as np
from numpy.typing import NDArray

from berth_estimator.cluster.labels import Counts

#: Never negative. In 32 bits where that is exact, so widen it before any subtraction or product.
Copies = NDArray[np.uint32] | Counts


class Spare:
    """Dividing in 32 bits is four times as fast as in 64, and most of what follows is twice as fast.

    Bytes need more bits than that, so their lowest are dropped. For a request that is a multiple of
    what those could hold, as any in Mi is, the quotient stays the same.
    """

    __slots__ = ("_dropped", "_exact", "_narrow")

    def __init__(self, free: Counts, zeros: Counts) -> None:
        self._exact = exact = np.maximum(free, zeros)  # twice as fast as with a scalar
        most: int = exact.item(exact.argmax()) if len(exact) else 0
        self._dropped = (most >> 32).bit_length()
        self._narrow = (exact >> self._dropped if self._dropped else exact).astype(np.uint32)

    def copies(self, amount: int) -> Copies:
        """How often `amount` goes into each. Must not be changed."""
        units = amount >> self._dropped
        if units << self._dropped != amount or units >> 32:
            return self._exact // amount
        return self._narrow if units == 1 else self._narrow // units
