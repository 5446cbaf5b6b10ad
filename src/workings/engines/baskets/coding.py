"""Number the items in lists of Python objects.

Looking each one up in a dictionary takes longer than most searches do. So a compiled loop keeps a
memo of the strings and whole numbers that it has met. The dictionary still decides every code.

The loop never runs a user's code. At the first item that might, or in an interpreter that is not
known to suit it, plain Python takes over.
"""

from collections import defaultdict
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from workings.engines.baskets import interpreter as python
from workings.engines.baskets.database import Rows
from workings.engines.compiling import Array, inline, kernel, signed, subroutine, unsigned
from workings.engines.references import by_reference

_ITEMS_PER_CALL, _SLOT_BITS, _FIRST_KEYS = 1 << 18, 16, 1 << 12
_MIXER = 0x2545F4914F6CDD1D
_NUMBER, _OTHER = -1, -2  # In place of a string's length.
_DONE, _NEEDS_ROOM, _NEEDS_PYTHON = range(3)
_BASKET_TYPES = list, tuple, set, frozenset
_TYPES = np.array([id(kind) for kind in (str, int, float, type(None), *_BASKET_TYPES)])
_STR, _INT, _FLOAT, _NONE, _LIST = range(5)
_ROW, _FILLED, _N_KEYS, _LENGTH = range(4)


class _Memo(NamedTuple):
    code_of: int
    types: Array
    slots: Array  # By hash, the code that was last met there.
    keys: Array  # By code: a number, or the address and length of a string that `code_of` owns.
    progress: Array


@inline
def _last_word(text: int, length: int) -> int:
    """The text is aligned and ends with a 0 byte, so this word is always there to read."""
    return python.word_at(text + (length & ~7)) & ((1 << 8 * (length & 7)) - 1)


@inline
def _is_same_text(text: int, other: int, length: int) -> bool:
    differences = _last_word(text, length) ^ _last_word(other, length)
    for at in range(length >> 3):
        differences |= python.word_at(text + 8 * at) ^ python.word_at(other + 8 * at)
    return differences == 0


@subroutine
def _ask_dictionary(memo: Any, item: int, key: int, length: int) -> int:
    python.clear_error(())
    python.hold((item,))
    found = python.look_up((memo.code_of, item))
    code = python.as_number((found,)) if found else -1
    python.release((found,))
    python.release((item,))
    if code == memo.progress[_N_KEYS]:
        memo.keys[code, 0], memo.keys[code, 1] = key, length
        memo.progress[_N_KEYS] += 1
    return code


@inline
def _code(memo: Any, item: int, length_address: int) -> int:
    """−1 if the item is not of a plain type."""
    kind, key, length, mixed = python.type_of(item), 0, _OTHER, 0
    if kind == memo.types[_STR]:
        key = python.as_utf8((item, length_address))
        if key and not key & 7:
            length = memo.progress[_LENGTH]
            mixed = _last_word(key, length)
            for at in range(length >> 3):
                mixed = (mixed ^ mixed >> 29) * _MIXER + python.word_at(key + 8 * at)
    elif kind == memo.types[_INT]:
        key = mixed = python.as_number((item,))
        length = _OTHER if key == -1 else _NUMBER  # −1 may mean that it is too large.
    elif kind != memo.types[_FLOAT] and kind != memo.types[_NONE]:
        return -1
    slot = unsigned(mixed * _MIXER) >> unsigned(64 - _SLOT_BITS)
    code = signed(memo.slots[slot])
    known = memo.keys[unsigned(code), 0]
    is_alike = length != _OTHER and memo.keys[unsigned(code), 1] == length
    if not (is_alike and (_is_same_text(key, known, length) if length >= 0 else key == known)):
        code = _ask_dictionary(memo, item, key, length)
        memo.slots[slot] = max(code, 0)
    return code


@inline
def _as_list(memo: Any, basket: int) -> int:
    """A list for the caller to release, or 0."""
    if not basket:
        return 0
    kind = python.type_of(basket)
    if kind == memo.types[_LIST]:
        python.hold((basket,))
        return basket
    for at in range(_LIST + 1, len(memo.types)):
        if kind == memo.types[at]:
            return python.new_list((basket,))
    return 0


@kernel
def _code_baskets(
    baskets: int, bundle: _Memo, length_address: int, codes: Array, sizes: Array
) -> int:
    memo, lock = by_reference(bundle), python.lock(())
    row, filled, outcome = memo.progress[_ROW], 0, _DONE
    while row < len(sizes) and outcome == _DONE:
        basket = _as_list(memo, python.list_item((baskets, row)))
        size = sizes[row] = python.list_length((basket,)) if basket else 0
        if not basket:
            outcome = _NEEDS_PYTHON
        elif filled + size > len(codes) or memo.progress[_N_KEYS] + size > len(memo.keys):
            outcome = _NEEDS_ROOM
        else:
            for at in range(size):
                item = python.list_item((basket, at))
                code = _code(memo, item, length_address) if item else -1
                codes[unsigned(filled + at)] = code
                if code < 0:
                    outcome = _NEEDS_PYTHON
                    break
        if outcome == _DONE:
            row, filled = row + 1, filled + size
        python.release((basket,))
    memo.progress[_ROW], memo.progress[_FILLED] = row, filled
    python.clear_error(())
    python.unlock((lock,))
    return outcome


class NotABasketError(TypeError):
    """Something other than a plain list, tuple or set."""


class Coder:
    """Numbers items in the order that they are first met."""

    def __init__(self) -> None:
        self.code_of: dict[Any, int] = defaultdict(count().__next__)
        slots, keys = np.zeros(1 << _SLOT_BITS, np.int32), np.full((_FIRST_KEYS, 2), _OTHER)
        self._memo = _Memo(id(self.code_of), _TYPES, slots, keys, np.zeros(4, np.int64))
        self._codes, self._sizes = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
        self._is_compiled = python.is_usual()

    def add(self, baskets: list[Any]) -> None:
        n_done = self._add_compiled(baskets) if self._is_compiled else 0
        if rest := baskets[n_done:]:
            self._add_plainly(rest)

    def _add_plainly(self, baskets: list[Any]) -> None:
        if not set(map(type, baskets)).issubset(_BASKET_TYPES):
            raise NotABasketError
        sizes = np.fromiter(map(len, baskets), np.int64)
        try:
            codes = map(self.code_of.__getitem__, chain.from_iterable(baskets))
            self._codes.append(np.fromiter(codes, np.int32, sizes.sum()))
        except TypeError:
            raise TypeError("An item must be a name or a number, not a list or the like.") from None
        self._sizes.append(sizes)

    def _add_compiled(self, baskets: list[Any]) -> int:
        """Returns how many of them it could add."""
        progress, sizes = self._memo.progress, np.zeros(len(baskets), np.int64)
        length_address, progress[_ROW] = progress[_LENGTH:].ctypes.data, 0
        while self._is_compiled and progress[_ROW] < len(sizes):
            wanted = sizes[progress[_ROW]]
            if 2 * len(self.code_of) + wanted > len(keys := self._memo.keys):
                more = np.empty((len(keys) + wanted, 2), np.int64)
                self._memo = self._memo._replace(keys=np.concatenate([keys, more]))
            codes = np.empty(max(_ITEMS_PER_CALL, wanted), np.int32)
            outcome = _code_baskets(id(baskets), self._memo, length_address, codes, sizes)
            self._is_compiled = outcome != _NEEDS_PYTHON
            codes.resize(progress[_FILLED], refcheck=False)
            self._codes.append(codes)
        self._sizes.append(sizes[: progress[_ROW]])
        return int(progress[_ROW])

    def rows(self) -> Rows:
        return Rows(np.concatenate(self._codes), np.concatenate(self._sizes).cumsum())
