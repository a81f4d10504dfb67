"""How this package's numba functions are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numba
from numba.core.codegen import get_host_cpu_features

Function = TypeVar("Function", bound=Callable)
CPU_FEATURES = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES

# numba expires a cached function when its own file changes, but not when a function that it calls does.
_SOURCES = hashlib.sha1(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    function.__qualname__ += "_" + _SOURCES.hexdigest()[:8]
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return numba.njit(function, nogil=True, error_model="numpy")


def allocating(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that creates arrays."""
    return numba.njit(function, error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True)


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that creates no array.

    It keeps no reference counts, which would cost more than the work of a short call.
    """
    return numba.njit(
        function, error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True, _nrt=False
    )
