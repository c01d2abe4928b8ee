"""How kernels are compiled: on first use, cached on disk, and free of the GIL."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from rsdb.progress import progress


class _QuickCache(FunctionCache):
    """Before it loads machine code, Numba imports all that it could compile, and SciPy. That takes 0.2 s."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        context.refresh = lambda: None  # Under Numba's global lock, so no compilation sees it.
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh


def kernel(function: Callable[..., Any], *called: Callable[..., Any]) -> Any:
    """Compile without `fastmath`, since the last bit of a sum can decide a membership.

    Numba notices edits only to a kernel's own file, and names its cache after the function. So the name
    gets a stamp of this folder's code, and of the functions from elsewhere that are `called`.
    """
    stamp = _stamp(*(each.__code__.co_filename for each in called))
    function.__qualname__ = "_".join([function.__name__, *(each.__name__ for each in called), f"{stamp:x}"])
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache folder is writable.
        compiled.enable_caching()
        compiled._cache = _QuickCache(function)
    return compiled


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
