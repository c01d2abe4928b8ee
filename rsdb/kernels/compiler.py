"""How kernels are compiled: on first use, cached on disk, and free of the GIL."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

from rsdb.progress import progress


class _CheckedCode(CompileResultCacheImpl):
    """Machine code with a checksum, since LLVM would run damaged code or crash on it."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        payload = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(payload), payload

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, payload = stored
        if zlib.crc32(payload) != checksum:
            raise ValueError("The cached kernel is damaged.")
        return super().rebuild(context, pickle.loads(payload))


class _Cache(FunctionCache):
    """Numba's cache with two changes, for which it has no public interface.

    A file that cannot be read or written only makes the kernel compile again. And loading skips the
    import of SciPy and of all that Numba could compile, which would delay each process by 0.2 s.
    """

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        context.refresh = lambda: None  # This runs under Numba's global lock, so no compilation sees it.
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None
        finally:
            del context.refresh

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # Saving reads the index first, which may be damaged and irreplaceable.
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any], *called: Callable[..., Any]) -> Any:
    """Compile a function lazily. `fastmath` stays off, since the last bit of a sum can decide a membership.

    Numba notices edits only to a kernel's own file, and names its cache after the function. So the name
    gets a checksum of this package's code, and of the functions from elsewhere that are `called`.
    """
    checksum = _source_checksum(*(each.__code__.co_filename for each in called))
    function.__qualname__ = "_".join([function.__name__, *(each.__name__ for each in called), f"{checksum:x}"])
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache folder is writable.
        compiled._cache = _Cache(function)
    return compiled


def call(compiled: Any, *arguments: Any) -> Any:
    """Run a kernel. On its first use, a terminal shows the wait while it is loaded or compiled."""
    if not compiled.signatures:
        with progress("Preparing a kernel (compiled on first use)"):
            compiled.compile(tuple(map(numba.typeof, arguments)))
    return compiled(*arguments)


@cache
def _source_checksum(*files: str) -> int:
    paths = [*sorted(Path(__file__).parent.rglob("*.py")), *filter(Path.is_file, map(Path, files))]
    return zlib.crc32(b"".join(map(Path.read_bytes, paths)))
