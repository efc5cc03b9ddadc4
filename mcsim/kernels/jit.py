"""The options that every kernel is compiled with."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

from mcsim.kernels.cache import cache_if_possible
from mcsim.kernels.linking import HelperCompiler

# numba's cache misses edits to a callee in another file. Kernels call into these files alone.
_CALLED_ACROSS_FILES = (
    "jit",
    "simd",
    "elementary",
    "fitting/ascent",
    "fitting/degenerate",
    "fitting/likelihood",
    "fitting/models",
    "fitting/normal_tail",
    "fitting/peaks",
    "random/words",
    "random/normals",
    "random/table_draws",
    "random/draws",
    "random/recipes",
    "random/strips",
    "ranking/bisection",
    "ranking/bits",
    "ranking/crossed_sums",
    "ranking/in_lanes",
    "ranking/keys",
    "ranking/network",
    "ranking/pair_counts",
    "ranking/patient_pairs",
    "ranking/ranks",
    "ranking/ratings",
    "ranking/ties",
    "imaging/lumps",
)
_FOLDER = Path(__file__).parent
_SOURCES = ((_FOLDER / f"{name}.py").read_bytes() for name in _CALLED_ACROSS_FILES)
_VERSION = zlib.crc32(b"".join(_SOURCES))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls, and cache it on disk."""
    function.__qualname__ += f"_{_VERSION:08x}"  # the name is the cache's key
    compiled = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    cache_if_possible(compiled)
    return compiled


def _for_kernels(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(pipeline_class=HelperCompiler, **unwrapped, **options)(function)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return _for_kernels(function, forceinline=True, error_model="numpy")


def step(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that is too large to repeat wherever it is called.

    It allocates nothing, so its slices need not count references, which takes atomic instructions.
    Neither it nor a helper that it calls may return an array.
    """
    return _for_kernels(function, error_model="numpy", _nrt=False)


def arithmetic_step(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step whose arithmetic may be rearranged."""
    rearranged = {"reassoc", "contract", "arcp", "nsz"}
    return _for_kernels(function, error_model="numpy", _nrt=False, fastmath=rearranged)


def summing_helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper whose sums may be reordered, so that they vectorise."""
    return _for_kernels(function, fastmath={"reassoc"})
