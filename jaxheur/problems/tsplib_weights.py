"""TSPLIB's distances (Reinelt 1991): its formulas on coordinates, and its layouts of a matrix."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from jaxheur.problems.tours import squared_distances

# The format fixes both, and the published optima depend on them.
PI = 3.141592
EARTH_RADIUS = 6378.388


def _nearest(lengths: np.ndarray) -> np.ndarray:
    return np.asarray(np.floor(lengths + 0.5))


def _gaps(points: np.ndarray) -> Iterator[np.ndarray]:
    return (np.abs(axis[:, None] - axis) for axis in points.T)


def _euclidean(points: np.ndarray) -> np.ndarray:
    return _nearest(np.sqrt(squared_distances(points)))


def _manhattan(points: np.ndarray) -> np.ndarray:
    return _nearest(functools.reduce(np.add, _gaps(points)))


def _maximum(points: np.ndarray) -> np.ndarray:
    return _nearest(functools.reduce(np.maximum, _gaps(points)))


def degrees(points: np.ndarray) -> np.ndarray:
    """Decimal degrees, from angles written as degrees.minutes."""
    whole = np.trunc(points)
    return np.asarray(whole + 5 * (points - whole) / 3)


def _geographical(points: np.ndarray) -> np.ndarray:
    latitude, longitude = (PI * degrees(points) / 180).T
    q1 = np.cos(longitude[:, None] - longitude)
    q2 = np.cos(latitude[:, None] - latitude)
    q3 = np.cos(latitude[:, None] + latitude)
    cosine = np.clip(0.5 * ((1 + q1) * q2 - (1 - q1) * q3), -1, 1)
    return np.asarray(np.floor(EARTH_RADIUS * np.arccos(cosine) + 1))


FORMULAS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "EUC_2D": _euclidean,
    "EUC_3D": _euclidean,
    "MAN_2D": _manhattan,
    "MAN_3D": _manhattan,
    "MAX_2D": _maximum,
    "MAX_3D": _maximum,
    "CEIL_2D": lambda points: np.ceil(np.sqrt(squared_distances(points))),
    "ATT": lambda points: np.ceil(np.sqrt(squared_distances(points) / 10)),
    "GEO": _geographical,
}

# Which cells a layout lists, row by row. A triangle by columns is the other triangle by rows.
LAYOUTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "FULL_MATRIX": lambda row, column: (row >= 0) & (column >= 0),
    "UPPER_ROW": np.less,
    "LOWER_ROW": np.greater,
    "UPPER_DIAG_ROW": np.less_equal,
    "LOWER_DIAG_ROW": np.greater_equal,
    "UPPER_COL": np.greater,
    "LOWER_COL": np.less,
    "UPPER_DIAG_COL": np.greater_equal,
    "LOWER_DIAG_COL": np.less_equal,
}


def listed_cells(layout: str, cities: int) -> np.ndarray:
    """Which cells of the matrix a layout lists."""
    return LAYOUTS[layout](np.arange(cities)[:, None], np.arange(cities))


def matrix(listed: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The matrix with `weights` in its `listed` cells, and their mirror image in the others."""
    filled = np.zeros(listed.shape)
    filled[listed] = weights
    return np.where(listed, filled, filled.T)
