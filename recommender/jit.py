"""The only module that knows numba: how kernels are compiled and cached, and what they all use."""

from collections import namedtuple
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import caching
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets them vectorise. NaN and infinity keep their meaning, which we rely on.
_compile = njit(fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy")
_SOURCES = crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))))


class _GivenFolder(caching.UserProvidedCacheLocator):
    """NUMBA_CACHE_DIR, which numba itself passes over if it is read-only, as in an image."""

    def ensure_cache_path(self) -> None:
        with suppress(OSError):
            super().ensure_cache_path()


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = [_GivenFolder, *caching.CacheImpl._locator_classes]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    """numba's cache, except that a kernel which cannot be loaded or saved still runs."""

    _impl_class = _Files

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(OSError)


def kernel(function: Function) -> Function:
    # numba's cache watches a kernel's own file only, and would miss a change to what it uses.
    function.__qualname__ += f"_{_SOURCES:x}"
    dispatcher: Any = _compile(function)
    with suppress(RuntimeError):  # no folder for a cache
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def numbered(*names: str) -> Any:
    """A named tuple of 0, 1, 2, ..., by which a kernel names its rows."""
    return namedtuple("Numbered", names)(*range(len(names)))


@intrinsic
def _prefetch_line(_typing: Any, address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = ir.PointerType(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        call = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(call, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return types.void(address), emit


@kernel
def prefetch(array: np.ndarray, start: int, stop: int) -> None:
    """Starts loading these rows, so that scattered reads wait together. Any rows may be named."""
    first = np.int64(array.ctypes.data)
    for address in range(first + start * array.strides[0], first + stop * array.strides[0], 64):
        _prefetch_line(address)  # type: ignore[call-arg]


@kernel
def inverse_length(vectors: np.ndarray, row: int) -> float:
    squared = np.float32(1e-12)
    for d in range(vectors.shape[1]):
        squared += vectors[row, d] * vectors[row, d]
    return np.float32(1) / np.sqrt(squared)
