"""How hot loops are compiled.

numba's cache notices only edits to a kernel's own file. So kernels pass arrays between files, and
after changing a constant or the hash that they import you must run `make clean`.
"""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Codes = NDArray[np.uint32]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and cache beside the source or, failing that, in the user's home."""
    compile_ = partial(njit, nogil=True, error_model="numpy")
    try:
        return cast(Function, compile_(cache=True)(function))
    except RuntimeError:  # Neither is writable, as for a service account with no home.
        folder = _private_temporary_folder()
    before, config.CACHE_DIR = config.CACHE_DIR, folder
    try:
        return cast(Function, compile_(cache=bool(folder))(function))
    finally:
        config.CACHE_DIR = before


def _private_temporary_folder() -> str:
    """Empty if there is none to trust: whoever can write the cache can run code."""
    with suppress(OSError, AttributeError):
        folder = Path(gettempdir()) / f"tamiz-kernels-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == os.getuid() and status.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700:
            return str(folder)
    return ""


def helper(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates nothing.

    Without numba's runtime, passing an array costs no atomic reference count.
    """
    return cast(Function, register_jitable(_nrt=False, error_model="numpy")(function))


def _prefetch(_: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view, number = context.make_array(array)(context, builder, arguments[0]), ir.IntType(32)
        start = builder.bitcast(view.data, cgutils.voidptr_t)
        offset = builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, to_keep, of_data = number(0), number(3), number(1)
        builder.call(function, [builder.gep(start, [offset]), for_reading, to_keep, of_data])

    return types.void(array, types.intp), emit


# In a kernel, starts to fetch an array's row into the cache. The row need not exist.
prefetch: Callable[[NDArray[Any], int], None] = intrinsic(_prefetch)
AHEAD = 12  # turns of a loop, which take about as long as a read from memory
