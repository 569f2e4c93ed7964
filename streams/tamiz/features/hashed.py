"""The featurisers that hash. Training and serving both get a window's entries from `entries`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tamiz.compiled import Codes, Floats, Ints, Longs, helper, kernel
from tamiz.features.context import context
from tamiz.features.ngrams import NEIGHBOURLY, char_ngrams, word_ngrams
from tamiz.features.patterns import class_patterns
from tamiz.features.rows import Rows
from tamiz.text.tokens import END, START, Tokens

HASHED_KINDS = "char_ngrams", "word_ngrams", "class_patterns", "context"

_CHARS, _WORDS, _PATTERNS, _CONTEXT = range(len(HASHED_KINDS))
_WIDEST = 7  # of a size, and of a pattern's reach: a key holds a byte for each

Spec = tuple[int, int, int]  # a kind, its sizes or its reach, and its bits


@dataclass(frozen=True)
class Hashed:
    kind: str
    bits: int
    # A row's values are 1/sqrt(entries + damping), so that one word alone is no overwhelming case.
    damping: float
    sizes: list[int] | None = None  # for n-grams
    reach: int | None = None  # for the others

    def __post_init__(self) -> None:
        takes_sizes = self.kind.endswith("ngrams")
        if (self.sizes is None, self.reach is None) != (not takes_sizes, takes_sizes):
            raise TypeError(
                f"{self.kind} takes bits, damping and {'sizes' if takes_sizes else 'reach'}"
            )
        if not (8 <= self.bits <= 24 and self.damping > 0):
            raise ValueError("bits must be from 8 to 24, and damping above 0")
        sizes = self.sizes or []
        if takes_sizes and not (
            0 < len(sizes) <= _WIDEST and 0 < min(sizes) <= max(sizes) <= _WIDEST
        ):
            raise ValueError(f"sizes must be from 1 to {_WIDEST}, and at most {_WIDEST} of them")
        if self.kind == "class_patterns" and self.reach not in range(_WIDEST + 1):
            raise ValueError(f"reach must be from 0 to {_WIDEST}")

    @property
    def columns(self) -> int:
        return 1 << self.bits

    @cached_property
    def spec(self) -> Spec:
        digits = sum(size << 3 * place for place, size in enumerate(self.sizes or ()))
        return HASHED_KINDS.index(self.kind), self.reach or digits, self.bits

    def __call__(self, tokens: Tokens, windows: Ints) -> Rows:
        return Rows(*_rows(tokens.chars, tokens.table, windows, self.spec, float(self.damping)))


@helper
def room_for(table: Longs, first: int, past: int, spec: Spec) -> int:
    """More than the entries that a window can have."""
    kind, number, _ = spec
    sizes = 0
    while kind <= _WORDS and number >> 3 * sizes:
        sizes += 1
    if kind == _CHARS and past > first:
        return int(table[past - 1, END] - table[first, START] + 3) * sizes
    return (past - first + 1) * (sizes + NEIGHBOURLY + (number if kind == _PATTERNS else 0))


@helper
def entries(
    chars: Codes, table: Longs, first: int, past: int, spec: Spec, columns: Ints, sources: Ints
) -> int:
    """Writes each entry's column and, unless `sources` is empty, its token. Returns how many."""
    kind, number, bits = spec
    if kind == _CHARS:
        return char_ngrams(chars, table, first, past, number, bits, columns, sources)
    if kind == _WORDS:
        return word_ngrams(table, first, past, number, bits, columns, sources)
    if kind == _PATTERNS:
        return class_patterns(table, first, past, number, bits, columns, sources)
    return context(table, first, past, number, bits, columns, sources)


@helper
def value_of(count: int, damping: float) -> np.float32:
    return np.float32(1 / np.sqrt(count + damping))


@kernel
def _rows(
    chars: Codes, table: Longs, windows: Ints, spec: Spec, damping: float
) -> tuple[Ints, Ints, Ints, Floats]:
    room = 0
    for first, past in windows:
        room += room_for(table, first, past, spec)
    columns, sources = np.empty(room, np.int32), np.empty(room, np.int32)
    indptr, values = np.zeros(len(windows) + 1, np.int32), np.empty(len(windows), np.float32)
    for window, (first, past) in enumerate(windows):
        done = indptr[window]
        count = entries(chars, table, first, past, spec, columns[done:], sources[done:])
        indptr[window + 1], values[window] = done + count, value_of(count, damping)
    return indptr, columns[: indptr[-1]], sources[: indptr[-1]], values
