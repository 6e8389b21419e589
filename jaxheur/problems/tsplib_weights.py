"""TSPLIB's distances (Reinelt 1991): its formulas on coordinates, and its layouts of a matrix."""

import functools
from collections.abc import Callable

import numpy as np

from jaxheur.problems.tours import squared_distances

# The format fixes both, and the published optima depend on them.
PI = 3.141592
EARTH_RADIUS = 6378.388


FORMULAS = ("EUC_2D", "EUC_3D", "MAN_2D", "MAN_3D", "MAX_2D", "MAX_3D", "CEIL_2D", "ATT", "GEO")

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


def computed(formula: str, points: np.ndarray) -> np.ndarray:
    """The distance between each two points, by one of `FORMULAS`."""
    gaps = (np.abs(axis[:, None] - axis) for axis in points.T)
    match formula.partition("_")[0]:
        case "EUC":
            lengths = np.floor(np.sqrt(squared_distances(points)) + 0.5)
        case "MAN":
            lengths = np.floor(functools.reduce(np.add, gaps) + 0.5)
        case "MAX":
            lengths = np.floor(functools.reduce(np.maximum, gaps) + 0.5)
        case "CEIL":
            lengths = np.ceil(np.sqrt(squared_distances(points)))
        case "ATT":
            lengths = np.ceil(np.sqrt(squared_distances(points) / 10))
        case _:
            lengths = _geographical(points)
    return np.asarray(lengths)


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
