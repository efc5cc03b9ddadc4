"""A worker owns one core, and sums must not depend on how many cores BLAS could use."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_blas_thread() -> Any:
    """A context manager within which BLAS uses one thread."""
    return _controller().limit(limits=1)
