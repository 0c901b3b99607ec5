"""A table of floats in a quarter of the space."""

from typing import NamedTuple

import numpy as np


class Quantised(NamedTuple):
    """A table in 8 bits, with a scale for each row."""

    values: np.ndarray  # (rows, width) 8-bit integers
    units: np.ndarray  # (rows, 1) what a 1 is worth in each row

    def rows(self, numbers: np.ndarray) -> np.ndarray:
        """These rows as floats."""
        return self.values[numbers] * self.units[numbers]


def quantise(table: np.ndarray) -> Quantised:
    """Round each row to 8 bits."""
    units = (np.abs(table).max(axis=1, keepdims=True) / 127).astype(np.float32)
    return Quantised(np.rint(table / np.where(units, units, 1)).astype(np.int8), units)
