"""The one way to compile a loop that NumPy cannot vectorise."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
