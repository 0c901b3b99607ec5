"""Weights in the form that the compiled kernels read."""

import math
import platform
from functools import cache
from types import ModuleType

import numpy as np

from .machine import INPUT_LIMIT, LANES

# An x86 processor multiplies twice as many 16-bit integers at once as floats.
ROUNDING = platform.machine().lower() in ("x86_64", "amd64")


@cache
def kernels() -> ModuleType:
    """The module of compiled loops, imported on first use."""
    from . import kernels  # numba is slow to import, and spaCy imports every plugin.

    return kernels


def widened(array: np.ndarray, width: int, axis: int = -1) -> np.ndarray:
    """With zeros after each run of `width` values along `axis`, up to a whole number of lanes."""
    moved = np.moveaxis(array, axis, -1)
    runs = np.pad(moved.reshape(-1, width), ((0, 0), (0, -width % LANES)))
    size = moved.shape[-1] // width * runs.shape[1]
    return np.moveaxis(runs.reshape(*moved.shape[:-1], size), -1, axis)


def packed(
    weight: np.ndarray, bias: np.ndarray | None = None, *, exact: bool = False
) -> np.ndarray:
    """(..., rows, columns) to (..., column groups, 2 + depth, LANES): the bias, what a unit of each
    column is worth, and the weights. Where they are rounded, a lane holds those of two rows."""
    *batch, rows, columns = weight.shape
    groups, rounding = -(-columns // LANES), ROUNDING and not exact
    whole = np.zeros((*batch, 2 + rows + rows % 2 * rounding, groups * LANES), dtype=np.float32)
    whole[..., 0, :columns] = 0 if bias is None else bias
    whole[..., 1, :], whole[..., 2 : 2 + rows, :columns] = 1, weight
    if rounding:
        sizes = np.abs(values := whole[..., 2:, :])
        # No weight may overflow 16 bits, and no sum of products 32.
        units = np.maximum(sizes.max(axis=-2) / 32_000, sizes.sum(axis=-2) * INPUT_LIMIT / 2e9)
        whole[..., 1, :] = units = np.maximum(units, 1e-20)
        short = np.rint(values / units[..., None, :]).astype(np.int16)
        pairs = np.stack([short[..., ::2, :], short[..., 1::2, :]], axis=-1).view(np.int32)[..., 0]
        whole = np.concatenate([whole[..., :2, :].view(np.int32), pairs], axis=-2)
    result = aligned(*batch, groups, whole.shape[-2], LANES).view(whole.dtype)
    result[...] = whole.reshape(*whole.shape[:-1], groups, LANES).swapaxes(-2, -3)
    return result


def aligned(*shape: int) -> np.ndarray:
    """Floats that start on a cache line, so that no load straddles two."""
    size = math.prod(shape)
    memory = np.empty(size + LANES, dtype=np.float32)
    return memory[-memory.__array_interface__["data"][0] // 4 % LANES :][:size].reshape(shape)


class Affine:
    """`x @ weight + bias`. A row's result does not depend on the other rows."""

    def __init__(self, weight: np.ndarray, bias: np.ndarray | None = None) -> None:
        self._packed, (self._rows, self.columns) = packed(weight, bias), weight.shape
        self._multiply = kernels().multiply

    def __call__(self, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """`out` may have more rows and columns than are needed."""
        if out is None:
            out = np.empty((len(x), len(self._packed) * LANES), dtype=np.float32)
        assert x.shape[1] == self._rows and len(x) <= len(out)
        self._multiply(np.ascontiguousarray(x, dtype=np.float32), 0, len(x), self._packed, out)
        return out[: len(x), : self.columns]


def squashed(x: np.ndarray, *, logistic: bool = False) -> np.ndarray:
    """tanh, or the sigmoid."""
    return kernels().squash(x.ravel(), logistic).reshape(x.shape)
