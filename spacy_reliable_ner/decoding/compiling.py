"""Compiling a loop on first use. Importing this loads numba, which is slow."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable) -> Any:
    options: Any = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # No folder can be written to, so each process compiles for itself.
        return numba.njit(function, **options)
