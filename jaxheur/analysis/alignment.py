"""Histories that were recorded at different evaluation counts, on common ones."""

import numpy as np


def aligned(evaluations: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs' records, such that each column is of one evaluation count, or of a run's end before it.

    Joined sweeps may have recorded at different counts. A column then takes the largest count that
    it holds, and each run's last record within that.
    """
    marks = evaluations.max(axis=0, initial=0)
    common = np.minimum(marks, evaluations[:, -1:])
    if np.array_equal(common, evaluations):
        return evaluations, values
    runs, width = np.arange(len(evaluations))[:, None], len(marks)
    # Offsets put all records in one ascending array, which one call can search.
    offsets = runs * (int(marks[-1]) + 1)
    last = (evaluations + offsets).ravel().searchsorted(marks + offsets, side="right") - 1
    return common, values[runs, last - runs * width]
