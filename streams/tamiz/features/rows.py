"""The sparse rows that every featuriser writes."""

from typing import NamedTuple

from tamiz.compiled import Floats, Ints


class Rows(NamedTuple):
    """CSR arrays with one row a window. A column may repeat in a row, and then adds up."""

    indptr: Ints
    indices: Ints
    tokens: Ints  # the token that each entry comes from
    values: Floats  # for each row, the value of all its entries
