"""How kernels are compiled: on first use, cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any

import numba

from rsdb.progress import progress


def kernel(function: Callable[..., Any]) -> Any:
    """Compile without `fastmath`, since the last bit of a sum can decide a membership."""
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # Neither the package's folder nor the user's cache folder is writable.
        return numba.njit(function, nogil=True, error_model="numpy")


def ready(compiled: Any, *arguments: Any) -> Any:
    """The kernel, loaded or compiled for such arguments, with the wait shown on a terminal."""
    if not compiled.signatures:
        with progress("Preparing a kernel (compiled on first use)"):
            compiled.compile(tuple(map(numba.typeof, arguments)))
    return compiled
