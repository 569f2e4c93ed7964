"""The one hash behind lexicon look-ups and hashed features. Bundles depend on its exact values."""

import numpy as np

from tamiz.compiled import helper

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@helper
def mix(key: int, value: int) -> int:
    """A key that also depends on `value`. Keys start at 0, and their top bits are the best."""
    turned = np.uint64(key) << np.uint64(23) | np.uint64(key) >> np.uint64(41)
    return int(np.int64((turned ^ np.uint64(value)) * _GOLDEN))


@helper
def slot(key: int, bits: int) -> int:
    return int(np.int64(np.uint64(key) >> np.uint64(64 - bits)))
