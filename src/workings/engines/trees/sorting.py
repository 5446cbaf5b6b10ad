"""A stable sort of 64-bit keys by their upper half."""

from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.instructions import bit_length

MOST_DIGIT_BITS = 11
_MOST_INSERTED = 24


@inline
def item_of(key: int) -> int:
    return key & 0xFFFFFFFF


@inline
def _insertion_sort(keys: Array, count: int) -> None:
    for unsorted in range(1, count):
        key, place = keys[unsorted], unsorted
        while place > 0 and keys[unsigned(place - 1)] > key:
            keys[unsigned(place)] = keys[unsigned(place - 1)]
            place -= 1
        keys[unsigned(place)] = key


@subroutine
def sort_keys(keys: Array, count: int, spare: Array, buckets: Array) -> None:
    """Sort keys[:count], whose lower halves ascend, by radix: the lowest digit first."""
    if count <= _MOST_INSERTED:
        _insertion_sort(keys, count)
        return
    varying = 0
    for position in range(count):
        varying |= keys[position] ^ keys[0]
    bits = bit_length(varying >> 32)
    # About as many buckets as keys, so that neither dominates a pass.
    n_passes = -(-bits // min(bit_length(count) + 1, MOST_DIGIT_BITS))
    digit_bits = -(-bits // max(n_passes, 1))
    mask = (1 << digit_bits) - 1
    source, target = keys, spare
    for digit in range(n_passes):
        shift = 32 + digit * digit_bits
        for bucket in range(mask + 1):
            buckets[bucket] = 0
        for position in range(count):
            buckets[unsigned(source[position] >> shift & mask)] += 1
        filled = 0
        for bucket in range(mask + 1):
            buckets[bucket], filled = filled, filled + buckets[bucket]
        for position in range(count):
            key = source[position]
            bucket = key >> shift & mask
            place = buckets[unsigned(bucket)]
            buckets[unsigned(bucket)] = place + 1
            target[unsigned(place)] = key
        source, target = target, source
    if n_passes & 1:
        for position in range(count):
            keys[position] = spare[position]
