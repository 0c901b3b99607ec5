"""The ten reliability signals of Lin et al., section 2.2."""

import numpy as np

VECTOR_SCALE, VECTOR_THRESHOLDS = 0.001, (5, 10, 100, 1000, 10000)
TRAIN_SCALE, TRAIN_THRESHOLDS = 0.01, (5, 10, 50)


def reliability_signals(vector_counts: np.ndarray, train_counts: np.ndarray) -> np.ndarray:
    """(words, 10): both counts scaled, then whether each is below its thresholds."""
    vector, train = vector_counts[:, None], train_counts[:, None]
    columns = [
        np.tanh(VECTOR_SCALE * vector),
        np.tanh(TRAIN_SCALE * train),
        vector < VECTOR_THRESHOLDS,
        train < TRAIN_THRESHOLDS,
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32)
