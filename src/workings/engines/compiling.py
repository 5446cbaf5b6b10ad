"""The one place for compile settings and the on-disk cache of compiled code.

Kernels never allocate: their callers hand them every buffer. That lets Numba drop reference
counting, which makes both the compiler and the compiled code faster.
"""

import contextlib
import functools
import hashlib
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching
from numpy.typing import DTypeLike, NDArray

from workings.engines import pipelines

Array = NDArray[Any]
Record = Any  # One element of a structured array. Kernels hold it by reference.
Function = TypeVar("Function", bound=Callable[..., Any])

# Indexing with an unsigned number skips the check for a negative index.
unsigned: Any = np.uint64
signed: Any = np.int64

_SETTINGS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep the result on disk.

    Its loops stay as written, since unrolling short ones slows both the code and the compiler.
    """
    return _entry_point(function, pipelines.KernelCompiler)


def vectorised_kernel(function: Function) -> Function:
    """A kernel of long, simple loops, for LLVM to unroll and vectorise."""
    return _entry_point(function, pipelines.VectorisingCompiler)


def inline(function: Function) -> Function:
    """Compile a step of a kernel into each place that calls it. Python cannot call it."""
    return _helper(function, forceinline=True)


def subroutine(function: Function) -> Function:
    """A long step of a kernel, kept apart so that its loops get the registers to themselves."""
    return _helper(function, forceinline=False)


def _entry_point(function: Function, pipeline: type) -> Function:
    compiled = numba.njit(**_SETTINGS, pipeline_class=pipeline)(function)
    # With no writable folder Numba has nowhere to cache, and each process compiles afresh.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _EngineCache(function)
    return cast(Function, compiled)


def _helper(function: Function, forceinline: bool) -> Function:
    options = {"nopython": True, "forceinline": forceinline, "no_cpython_wrapper": True}
    compiled = pipelines.HelperDispatcher(
        function, targetoptions=_SETTINGS | options, pipeline_class=pipelines.HelperCompiler
    )
    return cast(Function, compiled)


def frozen(array: Array, dtype: DTypeLike | None = None) -> Array:
    """A contiguous, read-only view, so that every kind of input shares one compiled kernel."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


@functools.cache
def _sources(folder: Path) -> bytes:
    return b"".join(source.read_bytes() for source in sorted(folder.glob("*.py")))


@functools.cache
def _fingerprint(folder: Path) -> str:
    """Numba only notices edits to a kernel's own file, so hash each engine that it may call."""
    root = Path(__file__).parent
    folders, digest = [folder, root], hashlib.sha256(repr(numba.config.BOUNDSCHECK).encode())
    for one in folders:
        digest.update(_sources(one))
        named = re.findall(rb"workings\.engines\.(\w+)", _sources(one))
        others = (root / name.decode() for name in sorted(set(named)))
        folders += [other for other in others if other not in folders and other.is_dir()]
    return digest.hexdigest()[:12]


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("workings").warning(
        "workings: compiling code not yet used on this computer. This happens once for each method."
    )


class _FingerprintedNames(caching.CompileResultCacheImpl):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._fingerprint = _fingerprint(Path(function.__code__.co_filename).parent)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}-{self._fingerprint}"


class _EngineCache(caching.FunctionCache):
    """A cache whose failures cost a compilation, never the run."""

    _impl_class = _FingerprintedNames

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)
