"""How hot loops are compiled.

numba's cache notices only edits to a kernel's own file. So kernels pass arrays between files, and
after changing a constant or the hash that they import you must run `make clean`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Codes = NDArray[np.uint32]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use. The cache is beside the source or, failing that, in the user's home."""
    try:
        return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # Neither is writable: compile at every start.
        return cast(Function, njit(nogil=True, error_model="numpy")(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates nothing.

    Without numba's runtime, passing an array costs no atomic reference count.
    """
    return cast(Function, register_jitable(_nrt=False, error_model="numpy")(function))
