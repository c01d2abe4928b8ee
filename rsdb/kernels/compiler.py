"""How kernels are compiled: on first use, cached on disk, and free of the GIL."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from rsdb.progress import progress


def kernel(function: Callable[..., Any], *called: Callable[..., Any]) -> Any:
    """Compile without `fastmath`, since the last bit of a sum can decide a membership.

    Numba notices edits only to a kernel's own file, and names its cache after the function. So the name
    gets a stamp of this folder's code, and of the functions from elsewhere that are `called`.
    """
    stamp = _stamp(*(each.__code__.co_filename for each in called))
    function.__qualname__ = "_".join([function.__name__, *(each.__name__ for each in called), f"{stamp:x}"])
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


@cache
def _stamp(*files: str) -> int:
    paths = [*sorted(Path(__file__).parent.glob("*.py")), *filter(Path.is_file, map(Path, files))]
    return zlib.crc32(b"".join(map(Path.read_bytes, paths)))
