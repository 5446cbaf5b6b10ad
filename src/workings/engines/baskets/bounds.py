"""A quick proof that there are very many frequent sets."""

import math

import numpy as np

from workings.engines.compiling import Array

_LONGEST_DIVE = 40


def fewest_sets(bits: Array, min_count: int, max_size: int) -> Array:
    """How many frequent sets of each size there are at least. `bits` has a row for each item.

    Grow one set by always taking the item that keeps the most baskets. An item that is frequent
    with the first d of those is frequent with any part of them, which gives it 2ᵈ sets of its own.
    """
    words, left = bits.view(np.uint64), np.arange(len(bits))
    held, depths = ~np.zeros_like(words[0]), np.zeros(len(bits), int)
    for depth in range(_LONGEST_DIVE):
        counts = np.bitwise_count(words[left] & held).sum(axis=1)
        left, counts = left[counts >= min_count], counts[counts >= min_count]
        if not len(left):
            break
        depths[left] = depth
        held &= words[left[counts.argmax()]]
        left = np.delete(left, counts.argmax())
    sizes = range(1, min(max_size, _LONGEST_DIVE) + 1)
    n_at_depth = list(enumerate(np.bincount(depths).tolist()))
    return np.array(
        [0, *(sum(n * math.comb(d, k - 1) for d, n in n_at_depth) for k in sizes)], float
    )
