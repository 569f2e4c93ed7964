"""How hot loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from tamiz.kernel_cache import LOCATORS

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Codes = NDArray[np.uint32]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bools = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])

_jitable = partial(register_jitable, error_model="numpy")


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result for later runs."""
    compile_ = partial(njit, nogil=True, error_model="numpy")
    before, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, LOCATORS
    try:
        return cast(Function, compile_(cache=True)(function))
    except (RuntimeError, OSError):  # There is nowhere to keep it, or no source to date it by.
        return cast(Function, compile_(function))
    finally:
        config.CACHE_LOCATOR_CLASSES = before


def stage(function: Function) -> Function:
    """Compile a function that only kernels call. Each call from Python would cost a microsecond."""
    return cast(Function, _jitable()(function))


def helper(function: Function) -> Function:
    """A stage that allocates nothing.

    Without numba's runtime, passing an array costs no atomic reference count.
    """
    return cast(Function, _jitable(_nrt=False, forceinline=True)(function))


def large_helper(function: Function) -> Function:
    """A helper that is not copied into its callers, which would take long to compile."""
    return cast(Function, _jitable(_nrt=False)(function))


@helper
def indices(first: int, past: int) -> range:
    """A range whose numbers are known not to be negative, which spares each look-up a check."""
    return range(max(first, 0), past)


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
