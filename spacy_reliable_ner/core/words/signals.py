"""The ten reliability signals of Lin et al., section 2.2."""

import numpy as np

VECTOR_SCALE, VECTOR_THRESHOLDS = 0.001, (5, 10, 100, 1000, 10000)
TRAIN_SCALE, TRAIN_THRESHOLDS = 0.01, (5, 10, 50)
_SCALES, _LIMITS = np.array([VECTOR_SCALE, TRAIN_SCALE]), np.r_[VECTOR_THRESHOLDS, TRAIN_THRESHOLDS]
_SOURCES = np.repeat([0, 1], [len(VECTOR_THRESHOLDS), len(TRAIN_THRESHOLDS)])


def reliability_signals(vector_counts: np.ndarray, train_counts: np.ndarray) -> np.ndarray:
    """(words, 10): both counts scaled, then whether each is below its thresholds."""
    counts = np.array([vector_counts, train_counts]).T
    return np.hstack([np.tanh(counts * _SCALES), counts[:, _SOURCES] < _LIMITS], dtype=np.float32)
