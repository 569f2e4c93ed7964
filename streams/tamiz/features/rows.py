"""The sparse rows that every featuriser writes."""

from dataclasses import dataclass
from typing import NamedTuple

from tamiz.compiled import Floats, Ints


class Rows(NamedTuple):
    """CSR arrays with one row a window. A column may repeat in a row, and then adds up."""

    indptr: Ints
    indices: Ints
    tokens: Ints  # the token that each entry comes from
    values: Floats  # for each row, the value of all its entries


@dataclass(frozen=True)
class Hashed:
    """The options of every featuriser that hashes."""

    bits: int
    # A row's values are 1/sqrt(entries + damping), so that one word alone is no overwhelming case.
    damping: float

    def __post_init__(self) -> None:
        if not (8 <= self.bits <= 24 and self.damping > 0):
            raise ValueError("bits must be from 8 to 24, and damping above 0")

    @property
    def columns(self) -> int:
        return 1 << self.bits
