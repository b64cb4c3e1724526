"""How every kernel is compiled, and the array types that kernels take."""

from collections.abc import Callable
from typing import cast

import numba
import numpy as np
from numpy.typing import NDArray

U8 = NDArray[np.uint8]
U16 = NDArray[np.uint16]
I16 = NDArray[np.int16]
I32 = NDArray[np.int32]
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"cache": True, "nogil": True, "fastmath": FAST_MATH, "error_model": "numpy"}


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile on first use: single-threaded, without the GIL, and cached on disk.

    A kernel calls only kernels and loops of its own file, because the cache notices changes to that file alone.
    """
    return cast(Function, numba.njit(**_OPTIONS)(function))


def loop[Function: Callable[..., object]](function: Function) -> Function:
    """A part of a kernel that allocates nothing. It is merged into its caller.

    It counts no references to the rows that it is handed, which would often take longer than its arithmetic.
    """
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True, _nrt=False, no_cfunc_wrapper=True)(function))
